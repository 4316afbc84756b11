/**
 * A room's files are hard links into a sealed bundle. On the host no mount keeps them read-only, so
 * a server that wrote to one would change its version for good. It gets a copy.
 */
import fs from 'node:fs'
import path from 'node:path'

export function copyFiles(from: string, to: string): void {
  fs.mkdirSync(to)
  for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [path.join(from, entry.name), path.join(to, entry.name)]
    if (entry.isDirectory()) {
      copyFiles(source, target)
    } else {
      fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE)
      fs.chmodSync(target, 0o644) // The same for root as for any other user.
    }
  }
}

/**
 * A room's files are hard links into a sealed bundle. In a box they are read-only, and on the host a
 * server that wrote to one would change its version for good. So it can be given a copy.
 */
import fs from 'node:fs'
import path from 'node:path'

/** A file takes at least a page. */
const SMALLEST_FILE = 4096

/** Copies the smallest files up to `maxBytes`, and links to the rest. Returns the copy's real path. */
export function copyServer(from: string, to: string, maxBytes = Infinity): string {
  const files = makeFolders(from, to).map((file) => ({
    file,
    size: fs.statSync(path.join(from, file)).size,
  }))
  let copied = 0
  for (const { file, size } of files.toSorted((a, b) => a.size - b.size)) {
    const [source, target] = [path.join(from, file), path.join(to, file)]
    copied += Math.max(size, SMALLEST_FILE)
    if (copied > maxBytes) {
      fs.symlinkSync(source, target)
    } else {
      fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE)
      fs.chmodSync(target, 0o644) // The same for root as for any other user.
    }
  }
  // The packages are this room's own already.
  const packages = path.join(from, 'node_modules')
  if (fs.existsSync(packages)) fs.symlinkSync(packages, path.join(to, 'node_modules'))
  return fs.realpathSync(to)
}

/** Returns the files that belong in them. */
function makeFolders(from: string, to: string, inner = ''): string[] {
  fs.mkdirSync(path.join(to, inner))
  return fs.readdirSync(path.join(from, inner), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(inner, entry.name)
    if (name === 'node_modules') return []
    return entry.isDirectory() ? makeFolders(from, to, name) : name
  })
}

/** Notes which of a project's files this process loads or looks at, since its result rests on them. */
import fs from 'node:fs'
import { registerHooks, syncBuiltinESMExports } from 'node:module'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

const READS = /^(?:access|createReadStream|exists|l?stat|open|opendir|readdir|readFile)(?:Sync)?$/
const GLOBS = /^glob(?:Sync)?$/

/** The set grows as the process goes on. The top folder is the empty text. */
export function watchReads(root: string): Set<string> {
  const read = new Set<string>()
  function note(target: unknown): void {
    const isUrl = String(target).startsWith('file:')
    if (!isUrl && typeof target !== 'string') return
    const file = path.relative(root, isUrl ? fileURLToPath(String(target)) : String(target))
    if (!/^(?:\.\.|node_modules)(?:\/|$)/.test(file)) read.add(file)
  }

  for (const functions of [fs, fs.promises]) {
    for (const name of Object.keys(functions)) {
      if (!READS.test(name) && !GLOBS.test(name)) continue
      const watched = new Proxy(Reflect.get(functions, name), {
        apply(original, self, args) {
          note(GLOBS.test(name) ? root : args[0])
          return Reflect.apply(original, self, args)
        },
      })
      Reflect.set(functions, name, watched)
    }
  }
  syncBuiltinESMExports()
  registerHooks({
    resolve(specifier, context, nextResolve) {
      // An import that fails now may succeed once its file is there.
      if (specifier.startsWith('.') && context.parentURL?.startsWith('file:'))
        note(new URL(specifier, context.parentURL))
      const resolved = nextResolve(specifier, context)
      if (resolved.url.startsWith('file:')) note(resolved.url)
      return resolved
    },
  })
  return read
}

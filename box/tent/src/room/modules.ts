/** Has Node load a server's files as the build resolved and compiled them. */
import fs from 'node:fs'
import { createRequire, isBuiltin, registerHooks } from 'node:module'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Manifest } from '../server/manifest.ts'

const imageRequire = createRequire(import.meta.url)
const TENT_MODULE = new URL('../api/tent.js', import.meta.url).href

export function hookModules(root: string, manifest: Manifest): void {
  const urlOf = (file: string) => pathToFileURL(path.join(root, file)).href
  const top = urlOf('/')
  const modules = new Map(
    Object.entries(manifest.modules).map(([file, module]) => [urlOf(file), module]),
  )

  registerHooks({
    resolve(specifier, context, nextResolve) {
      const parent = context.parentURL ?? ''
      const isOwn = parent.startsWith(top) && !parent.includes('/node_modules/', top.length - 1)
      if (!isOwn || isBuiltin(specifier)) return nextResolve(specifier, context)
      if (manifest.definitions && specifier === 'tent')
        return { url: TENT_MODULE, shortCircuit: true }
      const imports = modules.get(parent)?.imports ?? {}
      const file = Object.hasOwn(imports, specifier) && imports[specifier]
      if (file) {
        const importAttributes = file.endsWith('.json') ? { type: 'json' } : undefined
        return { url: urlOf(file), importAttributes, shortCircuit: true }
      }
      try {
        return nextResolve(specifier, context)
      } catch (error) {
        const url = inImage(specifier)
        if (!url) throw error
        return { url, shortCircuit: true }
      }
    },
    load(url, context, nextLoad) {
      const module = modules.get(url)
      if (!module) return nextLoad(url, context)
      const source = module.code ?? fs.readFileSync(new URL(url), 'utf8')
      const imported = module.format === 'commonjs' && !new Set(context.conditions).has('require')
      return {
        format: module.format,
        source: imported ? withRealRequire(source) : source,
        shortCircuit: true,
      }
    },
  })
}

function inImage(specifier: string): string | undefined {
  try {
    return /^[@\w]/.test(specifier)
      ? pathToFileURL(imageRequire.resolve(specifier)).href
      : undefined
  } catch {
    return undefined
  }
}

/**
 * Node gives an imported CommonJS file whose source comes from a hook a lesser `require`, which
 * skips the hooks. The real one is put in on the first line, so that no line's number changes.
 */
function withRealRequire(source: string): string {
  const body = source.replace(/^#!.*/, '')
  const strict = /^(?:\s|\/\/.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*["']use strict["']/.test(body)
    ? '"use strict";'
    : ''
  return `${strict}require = process.getBuiltinModule("module").createRequire(__filename);${body}`
}

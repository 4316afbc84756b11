/** Makes a dev server and its plugins forget what changes to the files have made untrue. */
import fs from 'node:fs'
import path from 'node:path'
import type { EnvironmentModuleNode as Module, HmrContext } from 'vite'
import type { Changes, Mirror } from '../project/mirror.ts'
import { isCssRequest } from '../project/vite.ts'
import type { DevServer } from './dev-server.ts'

/** Code whose compiled form depends on which files exist. */
const LOOKS_FOR_FILES = /import\.meta\.(?:glob|url)|import\s*\(/
const HOLDS_CLASSES = /\.(?:html|[cm]?[jt]sx?|vue|svelte|mdx?)$/

/** False if only a new server would build what a cold one does. */
export async function catchUp(
  server: DevServer,
  mirror: Mirror,
  changes: Changes,
): Promise<boolean> {
  const { added, edited, removed } = changes
  const cameOrWent = [...added, ...removed]
  if (cameOrWent.length + edited.length === 0) return true
  // UnoCSS keeps every class that it has ever seen, and nothing makes it forget.
  if (server.vite.config.plugins.some(({ name }) => name.startsWith('unocss:'))) return false
  if (cameOrWent.length > 0 && (server.listsFiles || redirectsImports(server, mirror, cameOrWent)))
    return false

  const { moduleGraph } = server.client
  for (const file of [...edited, ...removed]) moduleGraph.onFileChange(mirror.pathOf(file))
  for (const file of removed) {
    for (const { importers } of moduleGraph.getModulesByFile(mirror.pathOf(file)) ?? []) {
      for (const importer of importers) moduleGraph.invalidateModule(importer)
    }
  }
  for (const module of moduleGraph.idToModuleMap.values()) {
    const file = mirror.fileOf(module.id ?? undefined)
    if (!file) continue
    if (
      cameOrWent.length > 0 &&
      (isCssRequest(module.url) || LOOKS_FOR_FILES.test(mirror.text(file)))
    )
      moduleGraph.invalidateModule(module)
    if (!module.transformResult && isMadeFromClasses(module)) await forgetClasses(server, module)
  }
  for (const file of [...edited, ...removed]) await forgetVueTypes(server, mirror, file)
  return true
}

/** Whether a path that has so far led to one file may now lead to another. */
function redirectsImports({ vite, client }: DevServer, mirror: Mirror, files: string[]): boolean {
  const { publicDir } = vite.config
  const present = mirror.files.map((file) => mirror.pathOf(file))
  const rivals = Map.groupBy(present, shortestImport)
  const isKnown = (file: string) => client.moduleGraph.fileToModulesMap.has(file)
  return files
    .map((file) => mirror.pathOf(file))
    .some((file) => {
      if (publicDir && file.startsWith(`${publicDir}/`)) return true
      const others = rivals.get(shortestImport(file)) ?? []
      return others.some((other) => other !== file && (isKnown(other) || isKnown(file)))
    })
}

/** `a.ts`, `a.js` and `a/index.ts` can all be imported as `a`. */
function shortestImport(file: string): string {
  const { dir, name } = path.parse(file)
  return name === 'index' ? dir : path.join(dir, name)
}

/** Tailwind's stylesheet, which names every source that it searched as something it depends on. */
function isMadeFromClasses({ url, importedModules }: Module): boolean {
  return (
    isCssRequest(url) && [...importedModules].some(({ file }) => HOLDS_CLASSES.test(file ?? ''))
  )
}

/**
 * Tailwind keeps every class that it has ever seen, in the order in which it saw them. Its PostCSS
 * plugins start afresh when the stylesheet's time changes, and its Vite plugin when it is empty.
 */
async function forgetClasses({ vite, client }: DevServer, module: Module): Promise<void> {
  const { id, file } = module
  client.moduleGraph.invalidateModule(module)
  const later = new Date(Math.max(Date.now(), fs.statSync(file!).mtimeMs + 2))
  fs.utimesSync(file!, later, later)
  if (vite.config.plugins.some(({ name }) => name.startsWith('@tailwindcss/vite')))
    await client.pluginContainer.transform('', id!)
}

/** Vue compiles imported types into a component's props, and drops them only on a hot update. */
async function forgetVueTypes({ vite }: DevServer, mirror: Mirror, file: string): Promise<void> {
  const hook = vite.config.plugins.find(({ name }) => name === 'vite:vue')?.handleHotUpdate
  if (typeof hook !== 'function' || !/\.[cm]?tsx?$/.test(file)) return
  const update: HmrContext = {
    file: mirror.pathOf(file),
    timestamp: Date.now(),
    modules: [],
    read: () => mirror.text(file),
    server: vite,
  }
  for (const module of (await Reflect.apply(hook, undefined, [update])) ?? []) {
    vite.moduleGraph.invalidateModule(module)
  }
}

/**
 * Builds a server. It is not bundled: each file keeps its place and its name, so that paths and
 * stack traces are the project's own.
 */
import { isBuiltin } from 'node:module'
import { ResolverFactory } from 'rolldown/experimental'
import { PerContent } from '../bundle/content.ts'
import type { Mode } from '../command.ts'
import type { Finding } from '../findings/finding.ts'
import { unresolvedImport } from '../findings/imports.ts'
import { jsonSyntax, SCRIPT_FILE } from '../findings/syntax.ts'
import type { Layout } from '../project/layout.ts'
import type { Mirror } from '../project/mirror.ts'
import type { Manifest } from './manifest.ts'
import { type CompiledModule, compileModule } from './module.ts'

/** In development such a server would start Vite, to do what the build has done already. */
const RUNS_VITE = new Set(['vite', 'vite-express'])

const WRITES =
  /\b(?:writeFile|appendFile|copyFile|createWriteStream|mkdir|Database)(?:Sync)?\b|["'](?:multer|lowdb|fs-extra|winston|formidable|session-file-store|@seald-io\/nedb|nedb)\b/

const compiledEntries = new PerContent<CompiledModule>()
const compiledImports = new PerContent<CompiledModule>()

/** All that the server's entry and the definitions reach. */
export function compileServer(
  mirror: Mirror,
  { server: entry, launch, definitions }: Layout,
  mode: Mode,
): { manifest: Manifest; findings: Finding[] } {
  const resolver = new ResolverFactory({
    tsconfig: 'auto',
    conditionNames: ['node', 'import', 'require'],
    extensions: ['.ts', '.tsx', '.js', '.jsx', '.mts', '.mjs', '.cts', '.cjs', '.json'],
    extensionAlias: {
      '.js': ['.js', '.ts', '.tsx'],
      '.mjs': ['.mjs', '.mts'],
      '.cjs': ['.cjs', '.cts'],
    },
  })
  const { folder, args, env, envFiles } = launch ?? {}
  const manifest: Manifest = { mode, modules: {}, folder, args, env, envFiles, definitions }
  const findings: Finding[] = []
  const reached = new Set([entry ?? [], definitions ?? []].flat())

  for (const file of reached) {
    if (file.endsWith('.json')) findings.push(...jsonSyntax(file, mirror.text(file), 'json'))
    if (!SCRIPT_FILE.test(file)) continue
    const compiled = (file === entry ? compiledEntries : compiledImports).get(
      mirror.content(file),
      (text) => compileModule(file, text, file === entry),
    )
    findings.push(...compiled.findings)
    if (WRITES.test(mirror.text(file))) manifest.writes = true

    const imports: Record<string, string> = {}
    for (const { specifier, optional } of compiled.imports) {
      if (isBuiltin(specifier) || specifier.startsWith('data:')) continue
      if (definitions && specifier === 'tent') continue
      if (RUNS_VITE.has(specifier)) manifest.env = { ...env, NODE_ENV: 'production' }
      const resolved = resolver.resolveFileSync(mirror.pathOf(file), specifier).path
      const target = mirror.fileOf(resolved)
      const missing = !resolved || mirror.fence.isOutside(resolved)
      if (target) reached.add((imports[specifier] = target))
      else if (missing && !optional) findings.push(unresolvedImport(mirror, specifier, file))
    }
    manifest.modules[file] = { format: compiled.format, code: compiled.code, imports }
  }

  return { manifest, findings }
}

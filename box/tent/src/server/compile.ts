/**
 * Builds a server. It is not bundled: each file keeps its place and its name, so that paths and
 * stack traces are the project's own.
 */
import { isBuiltin } from 'node:module'
import { ResolverFactory } from 'rolldown/experimental'
import { contentOf, PerContent } from '../bundle/content.ts'
import type { ServerFiles } from '../bundle/writer.ts'
import type { Mode } from '../command.ts'
import type { Finding } from '../findings/finding.ts'
import { unresolvedImport } from '../findings/imports.ts'
import { jsonSyntax, SCRIPT_FILE } from '../findings/syntax.ts'
import type { Mirror } from '../project/mirror.ts'
import { type Manifest, MANIFEST_FILE } from './manifest.ts'
import { type CompiledModule, compileModule } from './module.ts'

const compiledEntries = new PerContent<CompiledModule>()
const compiledImports = new PerContent<CompiledModule>()

export function compileServer(
  mirror: Mirror,
  entry: string,
  mode: Mode,
): ServerFiles & { findings: Finding[] } {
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
  const manifest: Manifest = { mode, modules: {} }
  const findings: Finding[] = []
  const reached = new Set([entry])

  for (const file of reached) {
    if (file.endsWith('.json')) findings.push(...jsonSyntax(file, mirror.text(file), 'json'))
    if (!SCRIPT_FILE.test(file)) continue
    const compiled = (file === entry ? compiledEntries : compiledImports).get(
      mirror.content(file),
      (text) => compileModule(file, text, file === entry),
    )
    findings.push(...compiled.findings)

    const imports: Record<string, string> = {}
    for (const { specifier, optional } of compiled.imports) {
      if (isBuiltin(specifier) || specifier.startsWith('data:')) continue
      const resolved = resolver.resolveFileSync(mirror.pathOf(file), specifier).path
      const target = mirror.fileOf(resolved)
      const missing = !resolved || mirror.fence.isOutside(resolved)
      if (target) reached.add((imports[specifier] = target))
      else if (missing && !optional) findings.push(unresolvedImport(mirror, specifier, file))
    }
    manifest.modules[file] = { format: compiled.format, code: compiled.code, imports }
  }

  const files = new Map(mirror.files.map((file) => [file, mirror.content(file)]))
  files.set(MANIFEST_FILE, contentOf(JSON.stringify(manifest)))
  return { entry, files, findings }
}

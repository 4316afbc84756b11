/** Compiles one file of a server, without running it. */
import path from 'node:path'
import { type ESTree, parseSync, transformSync, Visitor } from 'rolldown/utils'
import { codes } from '../codes.ts'
import { type Finding, placeAt } from '../findings/finding.ts'
import { scriptSyntax } from '../findings/syntax.ts'
import type { ServerModule } from './manifest.ts'

/** TypeScript written for a bundler uses these in ES modules too. */
const COMMONJS_NAMES = {
  __dirname: 'import.meta.dirname',
  __filename: 'import.meta.filename',
  require: 'import.meta.require',
}
const DEFINE_REQUIRE =
  'import.meta.require = process.getBuiltinModule("module").createRequire(import.meta.url);\n'

export interface Import {
  specifier: string
  /** Inside a `try`, so the code is ready for it to be missing. */
  optional: boolean
}

export interface CompiledModule extends Omit<ServerModule, 'imports'> {
  imports: Import[]
  findings: Finding[]
}

export function compileModule(file: string, text: string, isEntry: boolean): CompiledModule {
  const format = formatOf(file, text)
  const findings = scriptSyntax(file, text, { sourceType: format })
  if (findings.length > 0) return { format, imports: [], findings }

  // The room's program is the main module, and the entry is to believe that it is.
  const define: Record<string, string> =
    format === 'module'
      ? { ...COMMONJS_NAMES, ...(isEntry && { 'import.meta.main': 'true' }) }
      : { ...(isEntry && { 'require.main': 'module' }) }
  if (/\.[cm]?js$/.test(file) && !Object.keys(define).some((name) => text.includes(name))) {
    return { format, imports: importsOf(text, format), findings }
  }

  const { code, map, errors } = transformSync(path.resolve(file), text, {
    sourceType: format,
    define,
    sourcemap: true,
    target: `node${process.versions.node}`,
    jsx: { runtime: 'automatic' },
  })
  if (errors.length > 0)
    return { format, imports: [], findings: errors.map((error) => failed(file, text, error)) }
  const prelude = code.includes('import.meta.require') ? DEFINE_REQUIRE : ''
  const mappings = (prelude && ';') + (map?.mappings ?? '')
  const sourceMap = JSON.stringify({
    version: 3,
    sources: [path.basename(file)],
    names: map?.names,
    mappings,
  })
  const comment = `//# sourceMappingURL=data:application/json;base64,${Buffer.from(sourceMap).toString('base64')}`
  const body = code.replace(/^#!.*/, '')
  return {
    format,
    code: `${prelude}${body}\n${comment}\n`,
    imports: importsOf(code, format),
    findings,
  }
}

/** By its syntax, since package.json's "type" is so often missing or wrong. */
function formatOf(file: string, text: string): ServerModule['format'] {
  if (/\.m[jt]s$/.test(file)) return 'module'
  if (/\.c[jt]s$/.test(file)) return 'commonjs'
  const { module, errors } = parseSync(file, text, { sourceType: 'unambiguous' })
  if (module.hasModuleSyntax) return 'module'
  const needsModule =
    errors.length === 0 && parseSync(file, text, { sourceType: 'commonjs' }).errors.length > 0
  return needsModule ? 'module' : 'commonjs'
}

function importsOf(code: string, sourceType: ServerModule['format']): Import[] {
  const imports: Import[] = []
  let tryDepth = 0
  const note = (node: ESTree.Argument | null | undefined) => {
    if (node?.type === 'Literal' && typeof node.value === 'string') {
      imports.push({ specifier: node.value, optional: tryDepth > 0 })
    }
  }
  new Visitor({
    TryStatement: () => void tryDepth++,
    'TryStatement:exit': () => void tryDepth--,
    ImportDeclaration: ({ source }) => note(source),
    ImportExpression: ({ source }) => note(source),
    ExportAllDeclaration: ({ source }) => note(source),
    ExportNamedDeclaration: ({ source }) => note(source),
    CallExpression: (call) => {
      const callee = code.slice(call.callee.start, call.callee.end)
      if (callee === 'require' || callee === COMMONJS_NAMES.require) note(call.arguments[0])
    },
  }).visit(parseSync('module.js', code, { sourceType }).program)
  return imports
}

function failed(file: string, text: string, error: Error & { pos?: number }): Finding {
  return {
    code: codes.buildFailed,
    level: 'error',
    message: `This server file could not be compiled: ${error.message.split(/\n\s*╭/)[0]}`,
    fix: 'Correct what the message names.',
    where: placeAt(file, text, error.pos ?? 0),
  }
}

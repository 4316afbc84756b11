/** Type errors, from TypeScript's own compiler. */
import { execFile } from 'node:child_process'
import { hash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { parse as parseJsonc } from 'jsonc-parser'
import { codes } from './codes.ts'
import { type Finding, type Level, startOf } from './findings/finding.ts'
import type { Layout } from './project/layout.ts'
import type { Mirror } from './project/mirror.ts'

const MAX_OUTPUT_BYTES = 16 * 1024 ** 2
const TYPE_CHECKER = /\b(?:tsc|tsgo|vue-tsc|svelte-check)\b/
const DIAGNOSTIC = /^(?:(.+?)\((\d+),(\d+)\): )?error (TS\d+): (.*(?:\n .*)*)/gm
/** A tsconfig with no files of its own, such as one that only lists references. */
const NO_INPUTS = new Set(['TS18002', 'TS18003'])

/** For TypeScript with no tsconfig.json: what Vite and a room accept. */
const DEFAULT_OPTIONS = {
  target: 'esnext',
  module: 'preserve',
  moduleDetection: 'force',
  jsx: 'react-jsx',
  types: ['vite/client', 'node'],
  allowImportingTsExtensions: true,
  allowJs: true,
  skipLibCheck: true,
}

export async function checkTypes(mirror: Mirror, layout: Layout): Promise<Finding[]> {
  const level = mirror.has('tent.ts') || runsTypeChecker(layout.scripts) ? 'error' : 'warning'
  if (!mirror.has('tsconfig.json')) {
    const files = mirror.files.filter(
      (file) => /\.(?:[cm]?ts|tsx)$/.test(file) && !file.startsWith('public/'),
    )
    return files.length > 0 ? check(mirror, level, 'tsconfig.json', { files }, DEFAULT_OPTIONS) : []
  }

  const findings: Finding[] = []
  const configs = new Set(['tsconfig.json'])
  for (const config of configs) {
    const { references, files, include } = parseJsonc(mirror.text(config)) ?? {}
    for (const reference of Array.isArray(references) ? references : []) {
      const target = path.join(path.dirname(config), String(reference?.path))
      const found = [target, path.join(target, 'tsconfig.json')].find((file) => mirror.has(file))
      if (found) configs.add(found)
      else findings.push(missingReference(config, target, level))
    }
    if (files?.length === 0 && !include) continue
    // One at a time: each takes much memory.
    findings.push(...(await check(mirror, level, config, { extends: mirror.pathOf(config) })))
  }
  return findings
}

/** Follows `npm run` from the build script. */
function runsTypeChecker(scripts: Record<string, unknown>): boolean {
  const names = new Set(['prebuild', 'build'])
  for (const name of names) {
    const script = String(scripts[name] ?? '')
    if (TYPE_CHECKER.test(script)) return true
    for (const word of script.split(/[\s"'&;]+/)) if (Object.hasOwn(scripts, word)) names.add(word)
  }
  return false
}

/**
 * Checks by a tsconfig of ours, beside the project's. It inherits no references, so it reads their
 * sources, and nothing has to be emitted into the mirror.
 */
async function check(
  mirror: Mirror,
  level: Level,
  config: string,
  base: object,
  options = {},
): Promise<Finding[]> {
  const ours = mirror.pathOf(path.join(path.dirname(config), '.tent-tsconfig.json'))
  const compilerOptions = {
    ...options,
    noEmit: true,
    emitDeclarationOnly: false,
    composite: false,
    rootDir: mirror.root,
    incremental: true,
    tsBuildInfoFile: mirror.pathOf(`node_modules/.tent/${hash('sha256', config)}.tsbuildinfo`),
  }
  fs.writeFileSync(ours, JSON.stringify({ ...base, compilerOptions }))
  const output = await runCompiler(mirror, ours).finally(() => fs.rmSync(ours))
  return [...output.matchAll(DIAGNOSTIC)].flatMap(
    ([, name, line, column, number = '', message]) => {
      if (NO_INPUTS.has(number)) return []
      const file = mirror.fileOf(name)
      const elsewhere = mirror.has(config) ? startOf(config) : undefined
      return {
        code: codes.typeError,
        level,
        message: `${message} (${number})`,
        where: file ? { file, line: Number(line), column: Number(column) } : elsewhere,
      }
    },
  )
}

function runCompiler(mirror: Mirror, config: string): Promise<string> {
  const args = [
    mirror.pathOf('node_modules/typescript/bin/tsc'),
    '--project',
    config,
    '--pretty',
    'false',
  ]
  return new Promise((resolve, reject) => {
    execFile(
      process.execPath,
      args,
      { cwd: mirror.root, maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout) => {
        if (error && !stdout.includes('error TS')) reject(error)
        else resolve(stdout)
      },
    )
  })
}

function missingReference(config: string, target: string, level: Level): Finding {
  return {
    code: codes.configuration,
    level,
    message: `${config} refers to ${target}, which is not in the project.`,
    fix: 'Add it, or take it out of "references".',
    where: startOf(config),
  }
}

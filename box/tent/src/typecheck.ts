/** Type errors, from the project's own checker, or else the image's TypeScript. */
import { execFile } from 'node:child_process'
import { hash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { parse as parseJsonc } from 'jsonc-parser'
import { codes } from './codes.ts'
import type { Names } from './definitions/evaluation.ts'
import { withTypings } from './definitions/typings.ts'
import { IMAGE_FOLDER } from './fence.ts'
import { type Finding, type Level, startOf } from './findings/finding.ts'
import type { Layout } from './project/layout.ts'
import type { Mirror } from './project/mirror.ts'

const MAX_OUTPUT_BYTES = 16 * 1024 ** 2
const TSC = 'typescript/bin/tsc'
const VUE_TSC = 'vue-tsc/bin/vue-tsc.js'
const SVELTE_CHECK = 'svelte-check/bin/svelte-check'
const TYPE_CHECKER = /\b(?:tsc|tsgo|vue-tsc|svelte-check)\b/
const DIAGNOSTIC = /^(?:(.+?)\((\d+),(\d+)\): )?error (TS\d+): (.*(?:\n .*)*)/gm
const SVELTE_DIAGNOSTIC = /^\d+ ERROR (".+?") (\d+):(\d+) (".*")$/gm
/** Only these frameworks' own checkers can read their components. */
const COMPONENT_IMPORT = /^Cannot find module '[^']+\.(?:vue|svelte)'/
/** A tsconfig with no files of its own, such as one that only lists references. */
const NO_INPUTS = new Set(['TS18002', 'TS18003'])

/** For TypeScript with no tsconfig.json: what Vite and a room accept. */
const DEFAULT_OPTIONS = {
  target: 'esnext',
  module: 'preserve',
  moduleDetection: 'force',
  jsx: 'react-jsx',
  allowImportingTsExtensions: true,
  allowJs: true,
  skipLibCheck: true,
}
/** With the package that each needs. */
const DEFAULT_TYPES = { 'vite/client': 'vite', node: '@types/node' }

interface Checked {
  findings: Finding[]
  /** The project's files that the checker read. */
  files: string[]
}

/** `names` are those of the definitions, if they could be loaded. */
export async function checkTypes(
  mirror: Mirror,
  layout: Layout,
  names?: Names,
): Promise<Finding[]> {
  if (!layout.definitions)
    return checkProject(mirror, layout, runsTypeChecker(layout.scripts) ? 'error' : 'warning')
  // Without them, each use of a table or a function would be an error that misleads.
  return names ? withTypings(mirror, names, () => checkProject(mirror, layout, 'error')) : []
}

async function checkProject(mirror: Mirror, layout: Layout, level: Level): Promise<Finding[]> {
  if (!mirror.has('tsconfig.json')) {
    const files = mirror.files.filter(
      (file) => /\.(?:[cm]?ts|tsx)$/.test(file) && !file.startsWith('public/'),
    )
    return checkByDefaults(mirror, level, files)
  }

  const findings: Finding[] = []
  const unchecked = new Set(layout.definitions ? [layout.definitions] : [])
  const forSvelte = svelteConfig(mirror, layout)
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
    if (config === forSvelte) {
      findings.push(...(await checkSvelte(mirror, level, config)))
    } else {
      const checked = await check(mirror, level, config, { extends: mirror.pathOf(config) })
      findings.push(...checked.findings)
      for (const file of checked.files) unchecked.delete(file)
    }
  }
  // A tsconfig often includes only src/.
  return [...findings, ...(await checkByDefaults(mirror, level, [...unchecked]))]
}

async function checkByDefaults(mirror: Mirror, level: Level, files: string[]): Promise<Finding[]> {
  if (files.length === 0) return []
  const types = Object.entries(DEFAULT_TYPES).flatMap(([name, home]) =>
    fs.existsSync(mirror.pathOf(`node_modules/${home}`)) ? name : [],
  )
  return (await check(mirror, level, undefined, { files }, { ...DEFAULT_OPTIONS, types })).findings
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
  config: string | undefined,
  base: object,
  options = {},
): Promise<Checked> {
  const ours = mirror.pathOf(path.join(path.dirname(config ?? '.'), '.tent-tsconfig.json'))
  const compilerOptions = {
    ...options,
    noEmit: true,
    emitDeclarationOnly: false,
    composite: false,
    rootDir: mirror.root,
    incremental: true,
    tsBuildInfoFile: mirror.pathOf(
      `node_modules/.tent/${hash('sha256', config ?? '')}.tsbuildinfo`,
    ),
  }
  fs.writeFileSync(ours, JSON.stringify({ ...base, compilerOptions }))
  const args = [compilerFor(mirror, config), '--project', ours, '--pretty', 'false', '--listFiles']
  const output = await runChecker(mirror, args, /error TS/).finally(() => fs.rmSync(ours))
  const findings = [...output.matchAll(DIAGNOSTIC)].flatMap(
    ([, name, line, column, number = '', message = '']) => {
      if (NO_INPUTS.has(number) || COMPONENT_IMPORT.test(message)) return []
      const file = mirror.fileOf(name)
      const elsewhere = config ? startOf(config) : undefined
      return {
        code: codes.typeError,
        level,
        message: `${message} (${number})`,
        where: file ? { file, line: Number(line), column: Number(column) } : elsewhere,
      }
    },
  )
  return { findings, files: output.split(/\r?\n/).flatMap((line) => mirror.fileOf(line) ?? []) }
}

function compilerFor(mirror: Mirror, config: string | undefined): string {
  // The default options are the newest TypeScript's.
  if (!config) return path.join(IMAGE_FOLDER, 'node_modules', TSC)
  return installed(mirror, VUE_TSC) ?? mirror.pathOf(`node_modules/${TSC}`)
}

function installed(mirror: Mirror, program: string): string | undefined {
  const file = path.join(mirror.packages, program)
  return fs.existsSync(file) ? file : undefined
}

/** The tsconfig that the project gives to svelte-check, if it has that. */
function svelteConfig(mirror: Mirror, { scripts }: Layout): string | undefined {
  if (!installed(mirror, SVELTE_CHECK)) return undefined
  const named = /svelte-check[^&;\n]*--tsconfig[ =]([^\s&;]+)/.exec(
    Object.values(scripts).join('\n'),
  )
  return path.normalize(named?.[1] ?? 'tsconfig.json')
}

async function checkSvelte(mirror: Mirror, level: Level, config: string): Promise<Finding[]> {
  const args = [installed(mirror, SVELTE_CHECK)!, '--tsconfig', config, '--output', 'machine']
  const output = await runChecker(mirror, args, /^\d+ COMPLETED/m)
  return [...output.matchAll(SVELTE_DIAGNOSTIC)].map(([, name, line, column, message]) => {
    const file = mirror.fileOf(JSON.parse(name!))
    return {
      code: codes.typeError,
      level,
      message: JSON.parse(message!),
      where: file ? { file, line: Number(line), column: Number(column) } : startOf(config),
    }
  })
}

/** A checker that fails without a `verdict` in its output has crashed. */
function runChecker(mirror: Mirror, args: string[], verdict: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(
      process.execPath,
      args,
      { cwd: mirror.root, maxBuffer: MAX_OUTPUT_BYTES },
      (error, stdout) => {
        if (error && !verdict.test(stdout)) reject(error)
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

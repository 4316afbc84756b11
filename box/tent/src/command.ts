/** The arguments of `tent`, typed by hand or sent over the link. */
import path from 'node:path'
import { parseArgs } from 'node:util'
import { codes } from './codes.ts'
import { printReport } from './findings/report.ts'

const PROJECT = process.env.TENT_PROJECT ?? '/box/project'
const WORK = process.env.TENT_WORK ?? '/box/work'

export const USAGE = `Usage:
  tent build [--dev] --out DIR [--json]   Write a bundle: a release, or with --dev a preview.
  tent check [--json]                     Report findings, type errors included.
  tent types                              Print the types of "tent", for an editor.

  --project DIR   The sources (default ${PROJECT}).
  --work DIR      A writable folder (default ${WORK}).
`

export type Mode = 'dev' | 'release'
export type Task =
  | { verb: 'build'; mode: Mode; out: string }
  | { verb: 'check'; mode: 'dev' }
  | { verb: 'types'; mode: 'dev' }

export interface Command {
  task: Task
  json: boolean
  project: string
  work: string
}

export interface Outcome {
  exit: number
  stdout: string
  stderr: string
}

export function parseCommand(args: string[]): Command {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      dev: { type: 'boolean', default: false },
      json: { type: 'boolean', default: false },
      out: { type: 'string' },
      project: { type: 'string', default: PROJECT },
      work: { type: 'string', default: WORK },
    },
  })
  return {
    task: taskOf(positionals.join(' '), values.dev, values.out),
    json: values.json,
    project: path.resolve(values.project),
    work: path.resolve(values.work),
  }
}

function taskOf(verb: string, dev: boolean, out: string | undefined): Task {
  if (verb === 'check' || verb === 'types') {
    if (out !== undefined) throw new Error(`tent ${verb} writes no bundle, so it takes no --out.`)
    return { verb, mode: 'dev' }
  }
  if (verb !== 'build') throw new Error(`Expected "build", "check" or "types", and got "${verb}".`)
  if (!out) throw new Error('tent build needs --out DIR.')
  return { verb, mode: dev ? 'dev' : 'release', out: path.resolve(out) }
}

/** The command itself failed, so there is no finding about the project: stderr has the cause. */
export function failure(json: boolean, stderr: string, exit = 2): Outcome {
  return { exit, stdout: printReport({ ok: false, value: null, findings: [] }, json), stderr }
}

export function misuse(args: string[], error: unknown): Outcome {
  const cause = error instanceof Error ? error.message : String(error)
  return failure(args.includes('--json'), `${codes.commandFailed}: ${cause}\n\n${USAGE}`)
}

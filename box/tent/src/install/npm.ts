/** npm, with no settings but ours, and with no way out but the link. */
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import { constants } from 'node:os'
import path from 'node:path'
import { REGISTRY } from './lock.ts'

const MAX_OUTPUT_BYTES = 16 * 1024 ** 2
const THROUGH_THE_LINK = new URL('through-the-link.js', import.meta.url).href

const INSTALL = [
  'install',
  '--json',
  '--ignore-scripts',
  // A Git dependency's "prepare" would run in spite of that.
  '--allow-git=none',
  '--git=false',
  '--no-bin-links',
  '--include=dev',
  `--registry=${REGISTRY}`,
  '--replace-registry-host=always',
  '--fetch-retries=0', // The orchestrator tries again.
  '--no-audit',
  '--no-fund',
  '--loglevel=error',
]

export interface Failure {
  code?: string
  summary: string
  detail?: string
}

export class Npm {
  constructor(
    private readonly link: string,
    private readonly work: string,
    private readonly tree: string,
  ) {}

  async defaultRegistry(): Promise<string> {
    return (await this.#run(['config', 'get', 'registry'])).stdout.trim()
  }

  async install(...options: string[]): Promise<Failure | undefined> {
    const { exit, stdout, stderr } = await this.#run([...INSTALL, ...options])
    if (exit === 0) return undefined
    const failure = failureIn(stdout)
    if (failure) return failure
    // The box's end tells the orchestrator more than we can: whether memory ran out.
    fs.writeSync(process.stderr.fd, stderr.slice(-2000))
    process.exit(exit)
  }

  #run(args: string[]): Promise<{ exit: number; stdout: string; stderr: string }> {
    const command = [
      `--import=${THROUGH_THE_LINK}`,
      findNpm(),
      ...args,
      '--no-update-notifier',
      `--prefix=${this.tree}`,
      `--cache=${this.work}/cache`,
      `--userconfig=${this.work}/no-user-settings`,
      `--globalconfig=${this.work}/no-global-settings`,
    ]
    // On the host, the link's address goes by a descriptor that npm does not inherit.
    const env = { ...process.env, TENT_LINK: this.link.replace('/self/', `/${process.pid}/`) }
    const options = { cwd: this.tree, env, maxBuffer: MAX_OUTPUT_BYTES }
    return new Promise((resolve) => {
      execFile(process.execPath, command, options, (error, stdout, stderr) => {
        const exit = error?.signal ? 128 + constants.signals[error.signal] : Number(error?.code) || 1
        resolve({ exit: error ? exit : 0, stdout, stderr })
      })
    })
  }
}

function findNpm(): string {
  const places = (process.env.PATH ?? '').split(path.delimiter)
  const found = places.map((place) => path.join(place, 'npm')).find(fs.existsSync)
  if (!found) throw new Error('There is no npm beside Node.')
  return fs.realpathSync(found)
}

function failureIn(stdout: string): Failure | undefined {
  try {
    const { error } = JSON.parse(stdout)
    return typeof error.summary === 'string' ? error : undefined
  } catch {
    return undefined
  }
}

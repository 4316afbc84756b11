/** One worker, seen from outside. It answers on a pipe of its own, so printing spoils nothing. */
import { type ChildProcess, spawn } from 'node:child_process'
import fs from 'node:fs'
import { availableParallelism, constants } from 'node:os'
import path from 'node:path'
import { createInterface } from 'node:readline'
import type { Duplex } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Task } from '../command.ts'
import type { Report } from '../findings/report.ts'

const MAX_OUTPUT_BYTES = 16 * 1024 - 256 // Leaves room for a last line of ours.
const WORKER_PROGRAM = path.join(import.meta.dirname, '../worker.js')
/** See node-snapshot.sh. */
const SNAPSHOT = process.execArgv.filter((option) => option.startsWith('--snapshot-blob='))
/** Only the image has it. On the host it would be writable, and shared between workspaces. */
const COMPILE_CACHE = path.join(import.meta.dirname, '../../compiled')

/** Native tools start a thread for each core of the host, and threads count as a box's processes. */
const THREAD_POOLS = [
  'GOMAXPROCS',
  'RAYON_NUM_THREADS',
  'ROLLDOWN_MAX_BLOCKING_THREADS',
  'ROLLDOWN_WORKER_THREADS',
  'TOKIO_WORKER_THREADS',
]
const MAX_POOL_THREADS = 4

export type Answer =
  | { kind: 'done'; report: Report; reusable: boolean }
  /** What this worker has loaded no longer fits the project or the task. */
  | { kind: 'stale' }
  | { kind: 'failed' }

export interface Ending {
  how: 'exited' | 'killed' | 'unborn'
  exit: number
}

export class WorkerProcess {
  readonly ended: Promise<Ending>
  alive = true
  readonly #child: ChildProcess
  readonly #channel: Duplex | undefined
  #output = Buffer.alloc(0)
  #settle: (answer: Answer | { kind: 'ended' }) => void = () => {}

  constructor(project: string, folder: string) {
    const threads = String(Math.min(availableParallelism(), MAX_POOL_THREADS))
    this.#child = spawn(process.execPath, [...SNAPSHOT, WORKER_PROGRAM, project, folder], {
      detached: true, // A process group of its own, to be killed as one.
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      env: {
        ...process.env,
        ...Object.fromEntries(THREAD_POOLS.map((name) => [name, threads])),
        ...(fs.existsSync(COMPILE_CACHE) && { NODE_COMPILE_CACHE: COMPILE_CACHE }),
        NO_COLOR: '1',
        XDG_CACHE_HOME: path.join(folder, 'cache'),
      },
    })
    this.ended = this.#watchEnding()
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream?.on('data', (chunk: Buffer) => this.#keep(chunk))
    }
    this.#channel = this.#child.stdio?.[3] as Duplex | undefined
    if (this.#channel) {
      createInterface({ input: this.#channel })
        .on('line', (line) => this.#hear(line))
        .on('error', () => this.killGroup())
    }
  }

  get pid(): number | undefined {
    return this.#child.pid
  }

  async ask(task: Task): Promise<Answer | { kind: 'ended' }> {
    const answer = await new Promise<Answer | { kind: 'ended' }>((resolve) => {
      this.#settle = resolve
      this.#channel?.write(`${JSON.stringify(task)}\n`)
    })
    // What it printed before it answered is already in the pipes: let the loop read it.
    await nextTurn()
    await nextTurn()
    return answer
  }

  takeOutput(): string {
    const output = this.#output.toString()
    this.#output = Buffer.alloc(0)
    return output
  }

  killGroup(): void {
    try {
      if (this.pid) process.kill(-this.pid, 'SIGKILL')
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error
    }
    // A process that left the group may hold the pipes open for ever.
    void this.ended
      .then(() => nextTurn())
      .then(() => {
        for (const stream of this.#child.stdio ?? []) stream?.destroy()
      })
  }

  async #watchEnding(): Promise<Ending> {
    const ending = await new Promise<Ending>((resolve) => {
      this.#child.on('error', (error) => {
        this.#keep(Buffer.from(error.message))
        resolve({ how: 'unborn', exit: 2 })
      })
      this.#child.on('exit', (code, signal) => {
        if (signal) resolve({ how: 'killed', exit: 128 + constants.signals[signal] })
        else resolve({ how: 'exited', exit: code ?? 2 })
      })
    })
    this.alive = false
    this.#settle({ kind: 'ended' })
    return ending
  }

  #keep(chunk: Buffer): void {
    this.#output = Buffer.concat([this.#output, chunk]).subarray(-MAX_OUTPUT_BYTES)
  }

  #hear(line: string): void {
    try {
      const answer: Answer = JSON.parse(line)
      const sound = answer.kind === 'done' ? Array.isArray(answer.report.findings) : true
      if (sound && ['done', 'stale', 'failed'].includes(answer.kind)) this.#settle(answer)
    } catch {
      // The project's code wrote to the worker's pipe, which makes it more of its output.
      this.#keep(Buffer.from(line))
    }
  }
}

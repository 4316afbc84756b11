/** Runs commands in a worker, and decides when that worker is replaced. */
import { setTimeout as sleep } from 'node:timers/promises'
import { codes } from '../codes.ts'
import { type Command, failure, type Outcome } from '../command.ts'
import { printReport } from '../findings/report.ts'
import { boxProcesses } from './processes.ts'
import { type Ending, WorkerProcess } from './worker-process.ts'

/** Some tools keep a service running beside the worker. More than a few is a leak. */
const MAX_WORKER_CHILDREN = 4
/** Killed processes take a moment to go. */
const DYING_TIME_MS = 200

export class Builder {
  #worker: WorkerProcess | undefined
  #forkFailed = false

  constructor(
    private readonly project: string,
    private readonly folder: string,
  ) {}

  warmUp(): WorkerProcess {
    if (!this.#worker?.alive) {
      this.kill()
      this.#worker = new WorkerProcess(this.project, this.folder)
    }
    return this.#worker
  }

  async run({ task, json }: Command): Promise<Outcome> {
    let worker = this.warmUp()
    let answer = await worker.ask(task)
    if (answer.kind === 'stale') {
      await this.retireWorker()
      worker = this.warmUp()
      answer = await worker.ask(task)
    }
    if (answer.kind !== 'done' || !answer.reusable) await this.retireWorker()

    const stderr = worker.takeOutput()
    if (answer.kind === 'done') {
      const { report } = answer
      const [exit, printed] = [report.ok ? 0 : 1, printReport(report, json)]
      if (json || task.verb !== 'types') return { exit, stdout: printed, stderr }
      // Its output goes to a file, where nobody would see a finding.
      return { exit, stdout: report.value?.types ?? '', stderr: stderr + printed }
    }
    const ending = await worker.ended
    this.#forkFailed ||= ending.how === 'unborn' || /\bEAGAIN\b/.test(stderr)
    if (answer.kind !== 'ended') return failure(json, stderr)
    // 0 and 1 would claim that there is a result.
    return failure(json, stderr + lastWords(ending), Math.max(ending.exit, 2))
  }

  /** Whether the project has left something in this box that replacing the worker cannot undo. */
  async isBoxSpent(): Promise<boolean> {
    const others = () => boxProcesses().filter(({ pid }) => pid !== this.#worker?.pid)
    const strays = () =>
      others().filter(({ parent, group }) => {
        return parent !== this.#worker?.pid || group !== parent
      })
    if (strays().length > 0 || others().length > MAX_WORKER_CHILDREN) await this.retireWorker()
    for (let waited = 0; waited < DYING_TIME_MS && strays().length > 0; waited += 10)
      await sleep(10)
    return this.#forkFailed || strays().length > 0
  }

  async retireWorker(): Promise<void> {
    const worker = this.#worker
    this.kill()
    await worker?.ended
  }

  kill(): void {
    this.#worker?.killGroup()
    this.#worker = undefined
  }
}

function lastWords({ how, exit }: Ending): string {
  const cause = {
    unborn: 'could not be started',
    killed: `was killed by signal ${exit - 128}`,
    exited: `exited with code ${exit}. If the configuration calls process.exit(), take that out`,
  }[how]
  return `\n${codes.commandFailed}: The builder ${cause}.\n`
}

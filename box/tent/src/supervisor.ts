/** A build box's program. It loads no project code: that runs in a worker, which it keeps warm. */
import path from 'node:path'
import { parseArgs } from 'node:util'
import { type Command, misuse, type Outcome, parseCommand } from './command.ts'
import { answerControl } from './link.ts'
import { Builder } from './supervision/builder.ts'

type Request = { op: 'tent'; args: string[] } | { op: 'ping' }

const { link, project, work } = parseArgs({
  options: { link: { type: 'string' }, project: { type: 'string' }, work: { type: 'string' } },
}).values
if (!link || !project || !work) throw new Error('Pass --link SOCKET --project DIR --work DIR.')

const builder = new Builder(path.resolve(project), path.resolve(work, 'warm'))
process.on('exit', () => builder.kill())
builder.warmUp()

async function runTent(args: string[]): Promise<Outcome & { spent: boolean }> {
  let command: Command
  try {
    command = parseCommand(args)
  } catch (error) {
    return { ...misuse(args, error), spent: false }
  }
  const outcome = await builder.run(command)
  const spent = await builder.isBoxSpent()
  if (!spent) builder.warmUp()
  return { ...outcome, spent }
}

let lastCommand: Promise<unknown> = Promise.resolve()
answerControl<Request>(link, (request) => {
  if (request.op !== 'tent') return null
  lastCommand = lastCommand.then(() => runTent(request.args))
  return lastCommand
})

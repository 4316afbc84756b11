#!/usr/bin/env node
/** The `tent` command, typed by hand. It has a folder of its own, apart from the warm builder's. */
import fs from 'node:fs'
import { constants } from 'node:os'
import path from 'node:path'
import { misuse, type Outcome, parseCommand, USAGE } from './command.ts'
import { Builder } from './supervision/builder.ts'

async function runOnce(args: string[]): Promise<Outcome> {
  const command = parseCommand(args)
  fs.mkdirSync(command.work, { recursive: true })
  const folder = fs.mkdtempSync(path.join(command.work, 'cold-'))
  const builder = new Builder(command.project, folder)
  process.on('exit', () => {
    builder.kill()
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
  })
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]))
  }
  const outcome = await builder.run(command)
  await builder.retireWorker()
  return outcome
}

const args = process.argv.slice(2)
if (args.includes('--help') || args.includes('-h')) {
  process.stdout.write(USAGE)
} else {
  const { exit, stdout, stderr } = await runOnce(args).catch((error) => misuse(args, error))
  process.stderr.write(stderr)
  process.stdout.write(stdout)
  process.exitCode = Math.min(exit, 2)
}

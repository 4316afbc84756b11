/** The process in which a project's configuration and plugins run. It takes tasks on a pipe. */
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { Build } from './build.ts'
import { codes } from './codes.ts'
import type { Task } from './command.ts'
import { hasRoom } from './supervision/memory.ts'
import type { Answer } from './supervision/worker-process.ts'

const [project, folder] = process.argv.splice(2)
if (!project || !folder) throw new Error('Pass the project and a folder to work in.')

// Loaded while no one waits. A project that has its own is spared the memory.
if (!fs.existsSync(path.join(project, 'node_modules/vite'))) await import('vite')

// SWC unpacks its addon only below folders that no other user can write to.
process.umask(0o022)

// Only now, with our own code loaded: an error in a configuration is to name its source line.
process.setSourceMapsEnabled(true)
const build = new Build(project, folder)

async function answer(task: Task): Promise<Answer> {
  try {
    const report = await build.run(task)
    if (report === 'stale') return { kind: 'stale' }
    return { kind: 'done', report, reusable: build.reusable && hasRoom() }
  } catch (error) {
    console.error(`${codes.commandFailed}: ${error instanceof Error ? error.message : error}`)
    return { kind: 'failed' }
  }
}

const channel = new net.Socket({ fd: 3 })
for await (const line of createInterface({ input: channel })) {
  // The first newline ends whatever the project's code may have written to this pipe.
  channel.write(`\n${JSON.stringify(await answer(JSON.parse(line)))}\n`)
}
process.exit(0)

/** A room's program: it runs a project's server, and feeds it connections that it dials itself. */
import fs from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { parseArgs } from 'node:util'
import { Fence } from './fence.ts'
import { answerControl, dial } from './link.ts'
import { copyFiles } from './room/copy.ts'
import { loadEnvironment } from './room/environment.ts'
import { hookModules } from './room/modules.ts'
import { reachThrough } from './room/network.ts'
import { makePortsPrivate } from './room/private-ports.ts'
import { Servers } from './room/servers.ts'
import { type Manifest, MANIFEST_FILE } from './server/manifest.ts'

interface Start {
  op: 'start'
  entry: string
  env?: Record<string, string>
}
type Request = Start | { op: 'ping' } | { op: 'dial' }

const { values } = parseArgs({
  options: { link: { type: 'string' }, project: { type: 'string' }, 'on-host': { type: 'string' } },
})
const { link, project, 'on-host': onHost } = values
if (!link || !project) throw new Error('Pass --link SOCKET --project DIR.')

if (!onHost) reachThrough(link)
const servers = new Servers()
const control = answerControl<Request>(link, (request) => {
  if (request.op === 'start') {
    return start(fs.realpathSync(onHost ? keepApart(project, onHost) : project), request)
  }
  if (request.op === 'dial') servers.accept(dial(link, 'serve'))
  return null
})

/** Does in `folder` what a container would do for us, and returns where the server's files are. */
function keepApart(files: string, folder: string): string {
  const copy = path.join(folder, 'project')
  copyFiles(files, copy)
  makePortsPrivate(folder)
  return copy
}

async function start(root: string, { entry, env = {} }: Start): Promise<'listening' | 'idle'> {
  process.chdir(root)
  const manifest: Manifest = JSON.parse(fs.readFileSync(MANIFEST_FILE, 'utf8'))
  const entryPath = path.join(root, entry)
  process.argv.splice(1, Infinity, entryPath)
  process.setSourceMapsEnabled(true)
  loadEnvironment(manifest.mode, env)
  new Fence(root).holdNode()
  hookModules(root, manifest)

  import(pathToFileURL(entryPath).href)
    .then((exported) => servers.adopt(exported.default))
    .catch((error) => {
      console.error(error)
      process.exit(1)
    })

  // While the link does not keep Node running, a server that has run to its end lets it stop.
  control.unref()
  const state = await Promise.race([
    servers.ready.then(() => 'listening' as const),
    new Promise<'idle'>((resolve) => process.once('beforeExit', () => resolve('idle'))),
  ])
  control.ref()
  return state
}

/** A room's program: it runs a project's server, and feeds it connections that it dials itself. */
import fs from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { parseArgs } from 'node:util'
import { host } from './api/host.ts'
import { Fence } from './fence.ts'
import { answerControl, dial } from './link.ts'
import { copyServer } from './room/copy.ts'
import { loadEnvironment } from './room/environment.ts'
import { Functions } from './room/functions.ts'
import { hookModules } from './room/modules.ts'
import { reachThrough } from './room/network.ts'
import { makePortsPrivate } from './room/private-ports.ts'
import { Servers } from './room/servers.ts'
import { type Manifest, MANIFEST_FILE } from './server/manifest.ts'

interface Start {
  op: 'start'
  entry: string | null
  env?: Record<string, string>
}
type Request = Start | { op: 'ping' } | { op: 'dial' }

/** A box's /tmp counts as its memory. */
const COPIED_IN_A_BOX = 32 * 1024 ** 2

const { values } = parseArgs({
  options: { link: { type: 'string' }, project: { type: 'string' }, 'on-host': { type: 'string' } },
})
const { link, project, 'on-host': onHost } = values
if (!link || !project) throw new Error('Pass --link SOCKET --project DIR.')

if (!onHost) reachThrough(link)
const servers = new Servers()
const control = answerControl<Request>(link, (request) => {
  if (request.op === 'start') return start(fs.realpathSync(project), request)
  if (request.op === 'dial') servers.accept(dial(link, 'serve'))
  return null
})

function load(file: string) {
  return import(pathToFileURL(file).href)
}

/** Where the server's files are to run. On the host, it also does what a container would. */
function settle(files: string, manifest: Manifest): string {
  if (onHost) makePortsPrivate(onHost)
  if (onHost) return copyServer(files, path.join(onHost, 'project'))
  return manifest.writes ? copyServer(files, '/tmp/project', COPIED_IN_A_BOX) : files
}

async function start(files: string, { entry, env = {} }: Start): Promise<'listening' | 'idle'> {
  const manifest: Manifest = JSON.parse(fs.readFileSync(path.join(files, MANIFEST_FILE), 'utf8'))
  const root = settle(files, manifest)
  const entryPath = path.join(root, entry ?? manifest.definitions!)
  // A script may start in an output folder, which was never made.
  const folder = path.join(root, manifest.folder ?? '.')
  process.chdir(fs.existsSync(folder) ? folder : root)
  process.argv.splice(1, Infinity, entryPath, ...(manifest.args ?? []))
  process.setSourceMapsEnabled(true)
  loadEnvironment(root, manifest, env)
  new Fence(root, files).holdNode()
  hookModules(root, manifest)

  const loading = async () => {
    if (manifest.definitions) {
      const functions = new Functions(link!)
      host.envOf = (request) => functions.envOf(request)
      functions.adopt(await load(path.join(root, manifest.definitions)))
    }
    if (entry) await servers.adopt((await load(entryPath)).default, host.envOf)
  }
  const loaded = loading().catch((error) => {
    console.error(error)
    process.exit(1)
  })

  // While the link does not keep Node running, a server that has run to its end lets it stop.
  control.unref()
  const state = await Promise.race([
    (entry ? servers.ready : loaded).then(() => 'listening' as const),
    new Promise<'idle'>((resolve) => process.once('beforeExit', () => resolve('idle'))),
  ])
  control.ref()
  return state
}

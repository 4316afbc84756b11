/** A project's pages and server together, by whichever way its configuration calls for. */
import type { ServerFiles } from '../bundle/writer.ts'
import type { Finding } from '../findings/finding.ts'
import type { Site } from '../pages/site.ts'
import { notRunHere } from '../project/foreign.ts'
import type { Layout } from '../project/layout.ts'
import { compileServer } from './compile.ts'
import type { VitePlan } from './emitted.ts'
import { pagesForServer, serverFiles } from './files.ts'

const PRODUCTION = { NODE_ENV: 'production' }

export interface App {
  /** Undefined if the configuration failed. */
  site: Site | undefined
  server: ServerFiles | null
  findings: Finding[]
}

/** Pages that are built, with the project's own server and definitions if it has them. */
export function besidePages(site: Site, plan: VitePlan | undefined): App {
  const { mirror, layout, mode } = site
  if (!layout.server && !layout.definitions) return { site, server: null, findings: site.findings }
  const { manifest, findings } = compileServer(mirror, layout, mode)
  const pages = pagesForServer(site, plan?.pagesFolder ?? 'dist')
  const server = serverFiles(mirror, layout.server, manifest, pages)
  return { site, server, findings: [...site.findings, ...findings] }
}

export async function buildWhole(plan: VitePlan, layout: Layout): Promise<App> {
  const { launch } = layout
  // A server.ts that no script starts by name is the framework's to build.
  const named = launch?.file === layout.server ? layout.server : undefined
  const foreign = layout.foreign.filter(({ role }) => role !== 'maybe')
  const { site, files, entry, unfit } = await plan.build({ ...layout, server: named, foreign })
  const { mirror, mode, findings } = site
  const startsOutput = launch !== undefined && files.has(launch.file)

  if (launch && layout.server && !startsOutput) {
    const own = compileServer(mirror, layout, mode)
    const manifest = { ...own.manifest, env: { ...own.manifest.env, ...PRODUCTION } }
    const server = serverFiles(mirror, layout.server, manifest, files)
    return { site, server, findings: [...findings, ...own.findings] }
  }
  if (unfit) findings.push(notRunHere(unfit, site.files.has('/index.html')))
  const { definitions } = layout
  if (!entry && !definitions) return { site, server: null, findings }
  const manifest = {
    mode,
    modules: compileServer(mirror, { ...layout, server: undefined }, mode).manifest.modules,
    envFiles: launch?.envFiles,
    env: { ...launch?.env, ...PRODUCTION },
    definitions,
  }
  return { site, server: serverFiles(mirror, entry, manifest, files), findings }
}

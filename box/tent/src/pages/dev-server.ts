/** Vite's dev server, of whichever version. It never listens and watches nothing. */
import type { DevEnvironment, InlineConfig, Plugin, ViteDevServer } from 'vite'
import type { Vite } from '../project/vite.ts'

export type Client = Pick<DevEnvironment, 'moduleGraph' | 'pluginContainer' | 'transformRequest'>

export interface DevServer {
  vite: ViteDevServer
  /** The part that compiles for browsers. In Vite 5 that is the server itself. */
  client: Client
  /** Whether a plugin wants to hear of files that come and go, as a file-based router does. */
  listsFiles: boolean
}

export async function startServer(vite: Vite, settings: InlineConfig): Promise<DevServer> {
  const listeners: number[] = []
  const countListeners = (order: 'pre' | 'post'): Plugin => ({
    name: `tent:listeners-${order}`,
    configureServer: {
      order,
      handler: ({ watcher }) =>
        void listeners.push(watcher.listenerCount('add') + watcher.listenerCount('all')),
    },
  })
  const server = await vite.createServer({
    ...settings,
    appType: 'custom',
    server: {
      middlewareMode: true,
      hmr: false,
      ws: false,
      open: false,
      preTransformRequests: false,
      fs: { strict: false },
    },
    optimizeDeps: {
      noDiscovery: true,
      // Neither its comments nor its names are to depend on where the packages are.
      ...(vite.rolldownVersion && {
        rolldownOptions: {
          experimental: { attachDebugInfo: 'none' },
          output: { chunkFileNames: 'shared-[name].js' },
        },
      }),
    },
    plugins: [settings.plugins, unattended(vite), countListeners('pre'), countListeners('post')],
  })
  return {
    vite: server,
    client: server.environments?.client ?? server,
    listsFiles: listeners[0] !== listeners[1] || server.config.plugins.some(watchesFiles),
  }
}

function watchesFiles({ name, watchChange }: Plugin): boolean {
  return watchChange !== undefined && !/^(?:vite|builtin):/.test(name)
}

function unattended(vite: Vite): Plugin {
  return {
    name: 'tent:unattended',
    enforce: 'post',
    // Merging would drop a null, and would keep the items of a list.
    config(config) {
      Object.assign(config.server ?? {}, { watch: null, warmup: undefined, hmr: false })
      Object.assign(config.optimizeDeps ?? {}, { entries: [], force: false })
    },
    // Vite 5 would bundle in the background, and only log a failure. Now it finds the work done.
    async configureServer({ config }) {
      if (!vite.createBuilder && config.optimizeDeps.include?.length)
        await vite.optimizeDeps(config)
    },
  }
}

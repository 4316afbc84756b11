/** Vite's dev server, of whichever version. It never listens and watches nothing. */
import type {
  DepOptimizationOptions,
  DevEnvironment,
  InlineConfig,
  Plugin,
  ViteDevServer,
} from 'vite'
import type { Vite } from '../project/vite.ts'

export type Client = Pick<DevEnvironment, 'moduleGraph' | 'pluginContainer' | 'transformRequest'>

export interface DevServer {
  vite: ViteDevServer
  /** The part that compiles for browsers. In Vite 5 that is the server itself. */
  client: Client
  /** Whether a plugin wants to hear of files that come and go, as a file-based router does. */
  listsFiles: boolean
  /** Whether a plugin would answer requests itself. */
  hasMiddleware: boolean
}

// Vite lists the entries in the order in which it happened to read them, and the output follows.
const ESBUILD = {
  esbuildOptions: {
    plugins: [
      {
        name: 'tent:sorted',
        setup({ initialOptions }: { initialOptions: { entryPoints?: unknown } }) {
          if (Array.isArray(initialOptions.entryPoints)) initialOptions.entryPoints.sort()
        },
      },
    ],
  },
}
const ROLLDOWN: DepOptimizationOptions = {
  rolldownOptions: {
    plugins: [
      {
        name: 'tent:sorted',
        options(options) {
          const entries = Object.entries(options.input ?? {})
          return { ...options, input: Object.fromEntries(entries.toSorted(byName)) }
        },
      },
    ],
    // Neither its comments nor its names are to depend on where the packages are.
    experimental: { attachDebugInfo: 'none' },
    output: { chunkFileNames: 'shared-[name].js' },
  },
}

export async function startServer(vite: Vite, settings: InlineConfig): Promise<DevServer> {
  // What is attached to the server before the project's plugins have seen it, and after.
  const listeners: number[] = []
  const middlewares: number[] = []
  const count = (order: 'pre' | 'post'): Plugin => ({
    name: `tent:count-${order}`,
    configureServer: {
      order,
      handler({ watcher, middlewares: { stack } }) {
        listeners.push(watcher.listenerCount('add') + watcher.listenerCount('all'))
        middlewares.push(stack.length)
      },
    },
  })
  const server = await vite.createServer({
    ...settings,
    appType: 'custom',
    experimental: { bundledDev: false },
    server: {
      middlewareMode: true,
      hmr: false,
      ws: false,
      open: false,
      preTransformRequests: false,
      fs: { strict: false },
    },
    optimizeDeps: { noDiscovery: true, ...(vite.rolldownVersion ? ROLLDOWN : ESBUILD) },
    plugins: [settings.plugins, unattended(vite), count('pre'), count('post')],
  })
  return {
    vite: server,
    client: server.environments?.client ?? server,
    listsFiles: listeners[0] !== listeners[1] || server.config.plugins.some(watchesFiles),
    hasMiddleware: middlewares[0] !== middlewares[1],
  }
}

function byName([a]: [string, unknown], [b]: [string, unknown]): number {
  return a < b ? -1 : 1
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

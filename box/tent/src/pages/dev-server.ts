/** Vite's dev server, of whichever version. */
import type { DevEnvironment, ViteDevServer } from 'vite'

export type Client = Pick<DevEnvironment, 'moduleGraph' | 'pluginContainer' | 'transformRequest'>

/** The part that compiles for browsers. In Vite 5 that is the server itself. */
export function clientOf(server: ViteDevServer): Client {
  return server.environments?.client ?? server
}

/** How a project's server gets at its definitions. */
import type { Caller } from './access.ts'
import type { Powers } from './functions.ts'
import { host } from './host.ts'

/** The second argument of a server's `fetch`. It acts as that request's visitor. */
export interface Env extends Powers {
  getCaller(): Promise<Caller | null>
  /** The values of `process.env`. */
  [name: Uppercase<string>]: string | undefined
}

/** Of Node's IncomingMessage, enough to tell it by, so that these types need none of Node's. */
interface NodeRequest {
  rawHeaders: string[]
}

/** The same for a server that gets no `env`, such as one on Express. */
export function envOf(request: Request | NodeRequest): Env {
  if (!host.envOf) throw new Error('envOf() works only while a server answers a request.')
  return host.envOf(request as Request) as Env
}

/** `db`, `mail` and `services`, as a function or a server gets them. The engine does the work. */
import { TentError } from '../api/errors.ts'
import type { Scope } from './scope.ts'

const WITHOUT_BODY = new Set([204, 205, 304])

interface Fetched {
  status: number
  statusText: string
  headers: [string, string][]
  body: string
}

export function dbOf(scope: Scope): object {
  return byName((table) => {
    const ask = (word: string, fields: { id?: unknown; where?: unknown; values?: unknown }) =>
      scope.askForRows(word, () => {
        refuseUndefinedIn(fields.where, 'where')
        return { ...fields, table }
      })
    return {
      get: (id: unknown) => ask('get', { id }),
      list: (options = {}) => ask('list', options),
      count: (options = {}) => ask('count', options),
      add: (values: unknown = {}) => ask('add', { values }),
      update: (id: unknown, values: unknown) => ask('update', { id, values }),
      remove: (id: unknown) => ask('remove', { id }),
    }
  })
}

/** What an action and a server have besides `db`. */
export function reachOf(scope: Scope): object {
  return {
    mail: { send: (letter: unknown) => scope.watch(() => scope.ask('mail', { letter })) },
    services: byName((service) => ({
      fetch: (path = '', init: RequestInit = {}) =>
        scope.watch(() => fetchFrom(scope, service, String(path), init)),
    })),
    transaction: (work: () => unknown) => scope.transaction(work),
  }
}

async function fetchFrom(
  scope: Scope,
  service: string,
  path: string,
  init: RequestInit,
): Promise<Response> {
  // It spells the headers and the body as `fetch` would.
  const request = new Request('http://service.invalid/', init)
  const body = request.body && Buffer.from(await request.arrayBuffer()).toString('base64')
  const fields = { service, path, method: request.method, headers: [...request.headers], body }
  const { body: answered, ...head } = (await scope.ask('fetch', fields)) as Fetched
  return new Response(WITHOUT_BODY.has(head.status) ? null : Buffer.from(answered, 'base64'), head)
}

/** The engine knows the names, and says so if one is wrong. */
function byName(make: (name: string) => object): object {
  return new Proxy({}, { get: (_, name) => (typeof name === 'string' ? make(name) : undefined) })
}

/** JSON would drop it, and the filter would match every row. */
function refuseUndefinedIn(filter: unknown, name: string, depth = 2): void {
  if (typeof filter !== 'object' || !filter || depth === 0) return
  for (const [key, value] of Object.entries(filter)) {
    if (value === undefined) {
      throw new TentError('T0002', `${name}.${key} is undefined.`, 'Leave it out, or give null.')
    }
    refuseUndefinedIn(value, `${name}.${key}`, depth - 1)
  }
}

import type { Action, Api, Result } from '../api.ts'
import { requireString } from './checks.ts'

// Chromium keeps six connections to a host. The news, an act and a blocking call need one each.
const MOST_EVALS = 3

/** The global `o`. */
export function outputGlobal(api: Api) {
  const act = async (action: Action) => void valueOf(await api.call('act', action))
  const inTurn = atMost(MOST_EVALS)

  return {
    get url() {
      return api.callNow('url', {})
    },
    async goTo(url: unknown) {
      const address = url instanceof URL ? url.href : requireString(url, 'The address')
      await act({ action: 'goTo', url: address })
    },
    async reload() {
      await act({ action: 'reload' })
    },
    async eval(work: unknown) {
      const source = typeof work === 'function' ? `(${work})()` : requireString(work, 'The source')
      return valueOf(await inTurn(() => api.call('eval', { source })))
    },
    async click(selector: unknown) {
      await act({ action: 'click', selector: requireString(selector, 'The selector') })
    },
    async fill(selector: unknown, text: unknown) {
      await act({
        action: 'fill',
        selector: requireString(selector, 'The selector'),
        text: requireString(text, 'The text'),
      })
    },
    async press(selectorOrKey: unknown, key?: unknown) {
      await act({
        action: 'press',
        selector: key === undefined ? undefined : requireString(selectorOrKey, 'The selector'),
        key: requireString(key ?? selectorOrKey, 'The key'),
      })
    },
    async as(who: unknown, options?: unknown) {
      const user = typeof who === 'object' && who !== null && 'id' in who ? who.id : who
      if (user !== null && typeof user !== 'string') {
        throw new TypeError("o.as takes a user's id, an object with an id, or null for nobody.")
      }
      valueOf(await api.call('as', { user, roles: rolesAmong(who, options) }))
    },
    async shot() {
      await api.call('shot', {})
    },
  }
}

/** Those of the options, or else the user's own. */
function rolesAmong(who: unknown, options: unknown = {}): string[] {
  const isOptions =
    typeof options === 'object' && Object.keys(options ?? {}).every((key) => key === 'roles')
  const roles: unknown = Object(options).roles ?? Object(who).roles ?? []
  if (isOptions && Array.isArray(roles) && roles.every((role) => typeof role === 'string')) {
    return roles
  }
  throw new TypeError("o.as takes roles as a list of names: o.as('ada', { roles: ['admin'] }).")
}

function atMost(places: number) {
  const waiting: (() => void)[] = []
  return async <Value>(work: () => Promise<Value>): Promise<Value> => {
    if (places-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve))
    try {
      return await work()
    } finally {
      places++
      waiting.shift()?.()
    }
  }
}

/** A failure is thrown as an error that reads as the output's own did. */
function valueOf({ text, failed }: Result): unknown {
  if (!failed) return text === 'undefined' ? undefined : JSON.parse(text)
  const [, name = 'Error', message = text] = /^([\w$]+): ([^]*)$/.exec(text) ?? []
  throw Object.assign(new Error(message), { name })
}

/** Stands in for Vite's client. It inserts styles and talks to nobody: the engine reloads pages. */

export const VITE_CLIENT_URL = '/@vite/client'
/** Sets the globals that a configuration's `define` names. */
export const VITE_ENV_URL = '/@vite/env'
export const CLIENT_URL = '/@tent/dev.js'

/** For the scripts that plugins write into a page, whose imports are left as they are. */
export const CLIENT_ALIAS = `export * from "${CLIENT_URL}"\n`

export const CLIENT_SOURCE = `import "${VITE_ENV_URL}"

export function updateStyle(id, css) {
  const style = document.createElement("style")
  style.dataset.viteDevId = id
  style.nonce = document.querySelector("meta[property=csp-nonce]")?.nonce ?? ""
  style.textContent = css
  document.head.append(style)
}

export function removeStyle() {}

export class ErrorOverlay {}

export function createHotContext() {
  const methods = ["accept", "acceptExports", "dispose", "prune", "invalidate", "on", "off", "send"]
  return { data: {}, ...Object.fromEntries(methods.map((name) => [name, () => {}])) }
}

// A path that was not known at build time leads to the file as it is.
export const injectQuery = (url) => url
`

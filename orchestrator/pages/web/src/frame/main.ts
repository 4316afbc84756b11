/** Runs first in a framed preview, and serves its framer. docs/inspect.md has the messages. */
import { watchConsole, watchErrors } from './console.ts'
import { Entries } from './entries.ts'
import { Framer } from './framer.ts'
import { Inspector } from './inspector.ts'
import { ownOrigin } from './own-origin.ts'
import { type Page, readPage } from './page.ts'
import { watchRequests } from './requests.ts'
import { Screens } from './screens.ts'
import { Sources } from './sources.ts'

function serveFramer(page: Page): void {
  const ask = ownOrigin(page.hasPolicy)
  const sources = new Sources(page, ask)
  const entries = new Entries(sources)
  const screens = new Screens(ask)
  const inspector = new Inspector({
    async onPick({ file, from, to }) {
      const screen = (await screens.nameAt(location)) ?? page.screen
      framer.tell({ tentbox: 'inspected', screen, place: { file, from, to } })
    },
    onEscape: () => framer.tell({ tentbox: 'escape' }),
  })
  const framer = new Framer(ask, {
    onConnect(version) {
      framer.tell({ tentbox: 'location', url: location.href })
      entries.deliverTo(version, (batch) => framer.tell({ tentbox: 'console', entries: batch }))
    },
    onInspect(on) {
      if (on) screens.load()
      inspector.turn(on)
    },
  })

  watchConsole(entries)
  watchErrors(entries)
  watchRequests(entries)
  watchLocation(() => {
    sources.notePageAddress()
    framer.tell({ tentbox: 'location', url: location.href })
  })
  framer.greet()
}

function watchLocation(onChange: () => void): void {
  let last = location.href
  const look = () => {
    if (location.href === last) return
    last = location.href
    onChange()
  }
  addEventListener('popstate', look)
  addEventListener('hashchange', look)
  const { navigation } = window as { navigation?: EventTarget }
  if (navigation) return navigation.addEventListener('currententrychange', look)
  for (const method of ['pushState', 'replaceState'] as const) {
    History.prototype[method] = new Proxy(History.prototype[method], {
      apply(original, self, values) {
        Reflect.apply(original, self, values)
        look()
      },
    })
  }
}

const script = document.currentScript
script?.remove()
// Tells reload.js that it need not load this script.
document.addEventListener('tentbox:frame', (event) => event.preventDefault())
// With a `frameElement`, the framer is one of the project's own pages.
if (window.top !== window && !window.frameElement) serveFramer(readPage(script))

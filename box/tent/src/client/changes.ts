/** Tells this page's stores of changes. A tab out of sight hears none, and catches up when shown. */
import { browser } from './browser.ts'
import type { Change } from './stream.ts'
import { shareChanges } from './tabs.ts'

type Listener = (change: Change) => void

const listeners = new Set<Listener>()
let following: AbortController | undefined

/** Returns the way to stop. */
export function onChanges(listener: Listener): () => void {
  listeners.add(listener)
  settle()
  return () => {
    listeners.delete(listener)
    settle()
  }
}

function settle(): void {
  const { document } = browser
  if (listeners.size > 0) document?.addEventListener('visibilitychange', settle)
  else document?.removeEventListener('visibilitychange', settle)

  // A browser may freeze a hidden tab, which must then not be the one that reads for all.
  if (listeners.size === 0 || document?.hidden) {
    following?.abort()
    following = undefined
  } else if (!following) {
    following = new AbortController()
    shareChanges((change) => listeners.forEach((listener) => listener(change)), following.signal)
  }
}

/** The engine's stream of changes, opened again whenever it breaks. */
import { BackOff } from './back-off.ts'
import { addressOf, browser, type Stream } from './browser.ts'

export interface Change {
  /** The data's state after it. */
  stamp: string
  /** Null if anything may have changed, as in the first of each connection. */
  tables: string[] | null
}

/** Until `signal` aborts. */
export function readChanges(onChange: (change: Change) => void, signal: AbortSignal): void {
  const backOff = new BackOff()
  let stream: Stream

  function open(): void {
    stream = new browser.EventSource(addressOf('changes'))
    stream.addEventListener('message', ({ data }) => {
      backOff.reset()
      onChange(JSON.parse(data))
    })
    // A browser would try again by itself, but not after an error's status, as a front proxy's.
    stream.addEventListener('error', () => {
      stream.close()
      backOff.later(open)
    })
  }

  if (signal.aborted) return
  open()
  signal.addEventListener('abort', () => {
    backOff.cancel()
    stream.close()
  })
}

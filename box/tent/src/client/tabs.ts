/**
 * A browser keeps six connections to a host, so its tabs share one stream: whichever holds the lock
 * reads it, and passes each change on to the others.
 */
import { browser } from './browser.ts'
import { type Change, readChanges } from './stream.ts'

/** Of the lock and the channel. It ends with the version of the messages. */
const NAME = 'tentbox/changes/1'
const JOINED = 'joined'

interface Passed extends Change {
  /** Tells one tab's time with the lock from another's. */
  reader: number
}

/** Until `signal` aborts. The first change has null for its tables, as does each after a gap. */
export function shareChanges(onChange: (change: Change) => void, signal: AbortSignal): void {
  const { locks } = browser.navigator
  if (!locks) return readChanges(onChange, signal)

  const channel = new browser.BroadcastChannel(NAME)
  const self = Math.random()
  let lastReader: number | undefined
  let lastRead: string | undefined

  function hear({ reader, stamp, tables }: Passed): void {
    const isUnbroken = reader === lastReader
    lastReader = reader
    onChange({ stamp, tables: isUnbroken ? tables : null })
  }

  function pass({ stamp, tables }: Change): void {
    const passed: Passed = { reader: self, stamp, tables }
    lastRead = stamp
    tell(passed)
    hear(passed)
  }

  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a channel takes none.
  const tell = (message: Passed | typeof JOINED) => channel.postMessage(message)

  channel.addEventListener('message', ({ data }) => {
    if (data !== JOINED) hear(data as Passed)
    else if (lastRead !== undefined) pass({ stamp: lastRead, tables: [] })
  })
  tell(JOINED)

  const ended = new Promise((resolve) => signal.addEventListener('abort', resolve))
  signal.addEventListener('abort', () => channel.close())
  locks
    .request(NAME, { signal }, () => {
      readChanges(pass, signal)
      return ended
    })
    // Where storage is blocked, so are locks.
    .catch(() => readChanges(onChange, signal))
}

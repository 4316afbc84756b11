/**
 * What the client needs of its surroundings, and may lack: a worker has no document, a page over
 * plain HTTP has no locks, and a server that renders a page has no location.
 */

type Listen = (type: string, listener: () => void) => void

export interface Stream {
  addEventListener(type: string, listener: (event: { data: string }) => void): void
  close(): void
}

interface Browser {
  location?: { origin: string }
  document?: { hidden: boolean; addEventListener: Listen; removeEventListener: Listen }
  navigator: {
    locks?: {
      request(name: string, options: { signal: AbortSignal }, hold: () => unknown): Promise<unknown>
    }
  }
  EventSource: new (url: string) => Stream
  BroadcastChannel: new (name: string) => {
    addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void
    postMessage(message: unknown): void
    close(): void
  }
  reportError?(error: unknown): void
}

export const browser = globalThis as unknown as Browser

/** In full, or a page's `<base>` could send it elsewhere. */
export function addressOf(path: string): string {
  return `${browser.location?.origin ?? ''}/_t/${path}`
}

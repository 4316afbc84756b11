const FIRST_PAUSE_MS = 250
const LONGEST_PAUSE_MS = 15_000

/** Waits longer after each failure, and unevenly, so that pages do not all come back at once. */
export class BackOff {
  #pause = FIRST_PAUSE_MS
  #timer: ReturnType<typeof setTimeout> | undefined

  later(retry: () => void): void {
    this.cancel()
    this.#timer = setTimeout(retry, this.#pause * (1 - Math.random() / 2))
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE_MS)
  }

  cancel(): void {
    clearTimeout(this.#timer)
  }

  reset(): void {
    this.cancel()
    this.#pause = FIRST_PAUSE_MS
  }
}

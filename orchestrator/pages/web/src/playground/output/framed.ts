import { paced } from '../../shared/pace.ts'
import type { Entry } from '../../shared/shapes.ts'
import { Signal } from '../../shared/signal.ts'
import type { Api } from '../api.ts'
import { outputFrame } from './frame.ts'
import { entriesOf, fieldsOf, type Pointed, routeOf, tagOf, textOf } from './messages.ts'

const TOKEN_LIFETIME = 4 * 60_000

/** The output in a person's browser: its frame, and the conversation with the page in it. */
export class FramedOutput {
  /** A new document is there, whose console starts empty. */
  readonly started = new Signal()
  readonly moved = new Signal<string>()
  readonly logged = new Signal<Entry[]>()
  readonly inspected = new Signal<Pointed>()
  readonly inspectingChanged = new Signal<boolean>()
  readonly refused = new Signal<string>()
  readonly #api: Api
  readonly #origin: string
  readonly #holder: HTMLElement
  // A failure has no word of its own: the page already says when Tentbox cannot be reached.
  readonly #greet = paced(100, () => this.#connect().catch(() => {}))
  #frame: HTMLIFrameElement | null = null
  #route = '/'
  #token = { text: '', expires: 0 }
  #state: 'silent' | 'waiting' | 'offered' | 'connected' = 'silent'
  #isInspecting = false

  constructor(api: Api, origin: string, holder: HTMLElement) {
    this.#api = api
    this.#origin = origin
    this.#holder = holder
    addEventListener('message', ({ source, origin: sender, data }) => {
      if (source && source === this.#frame?.contentWindow && sender === origin) this.#hear(data)
    })
  }

  get url(): string {
    return this.#origin + this.#route
  }

  /** Also after a lost connection, which may have cut the first load or a handshake short. */
  async start(): Promise<void> {
    if (this.#state === 'waiting') this.#greet()
    if (this.#frame) return
    const url = await this.#renewToken()
    if (!this.#frame) this.#load(url)
  }

  /** Says whether the address is one of the output's. */
  goTo(address: string): boolean {
    const route = routeOf(address, `${this.#origin}/`)
    if (route === null) return false
    this.#setRoute(route)
    this.reload()
    return true
  }

  reload(): void {
    this.#load(this.url)
  }

  focus(): void {
    this.#frame?.focus()
  }

  inspect(on = !this.#isInspecting): void {
    if (on === this.#isInspecting) return
    this.#isInspecting = on
    if (this.#state === 'connected') this.#post({ tentbox: 'inspect', on })
    this.inspectingChanged.emit(on)
  }

  /** Always a new element: one whose page spins would never follow a new `src`. */
  #load(url: string): void {
    this.#state = 'silent'
    this.#frame = outputFrame(url)
    this.#holder.replaceChildren(this.#frame)
    this.started.emit()
  }

  async #renewToken(): Promise<string> {
    const { url, inspect } = await this.#api.call('frame', {})
    this.#token = { text: inspect, expires: Date.now() + TOKEN_LIFETIME }
    return url
  }

  async #connect(): Promise<void> {
    if (Date.now() > this.#token.expires) await this.#renewToken()
    if (this.#state !== 'waiting') return
    this.#state = 'offered'
    this.#post({ tentbox: 'connect', token: this.#token.text })
  }

  #post(message: object): void {
    this.#frame?.contentWindow?.postMessage(message, this.#origin)
  }

  #setRoute(route: string): void {
    this.#route = route
    this.moved.emit(route)
  }

  #hear(data: unknown): void {
    const { tentbox: kind, url, entries, screen, place, message } = fieldsOf(data)
    if (kind === 'hello') {
      this.#state = 'waiting'
      this.started.emit()
      this.#greet()
    } else if (kind === 'connected' && this.#state === 'offered') {
      this.#state = 'connected'
      if (this.#isInspecting) this.#post({ tentbox: 'inspect', on: true })
    } else if (kind === 'refused' && this.#state === 'offered') {
      this.#state = 'silent'
      this.refused.emit(textOf(message))
    } else if (kind === 'location') {
      const route = routeOf(textOf(url), this.#origin)
      if (route !== null) this.#setRoute(route)
    } else if (kind === 'console') {
      this.logged.emit(entriesOf(entries))
    } else if (kind === 'inspected' && this.#isInspecting) {
      const tag = tagOf(place)
      if (tag) this.inspected.emit({ screen: textOf(screen), place: tag })
    } else if (kind === 'escape') {
      this.inspect(false)
    }
  }
}

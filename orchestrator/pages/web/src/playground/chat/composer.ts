import { adviceFor } from '../../shared/calls.ts'
import { code, element, fill, form, iconButton, setText } from '../../shared/dom.ts'
import { Shelf } from '../../shared/shelf.ts'
import type { Api } from '../api.ts'
import type { Pointed } from '../output/messages.ts'

export interface Actions {
  /** The person wants to point at something in the output. */
  point(): void
  sent(): void
}

/** The next message, with what it points at and the agent that it goes to. */
export class Composer {
  readonly element = element('div', { class: 'composer' })
  readonly #api: Api
  readonly #actions: Actions
  readonly #tab = new Shelf('sessionStorage', 'chat')
  readonly #text = element('textarea', { 'aria-label': 'Message', rows: 2, enterkeyhint: 'send' })
  readonly #chip = element('p', { class: 'chip', role: 'status', 'aria-label': 'Pointing at' })
  readonly #picker = element('select', { class: 'field', 'aria-label': 'Agent' })
  readonly #send = element('button', { class: 'button primary' }, 'Send')
  readonly #problem = element('p', { class: 'toned error', role: 'alert' })
  readonly #form: HTMLElement
  readonly #none = element(
    'p',
    { class: 'soft', hidden: '' },
    'To chat here, add an agent as ',
    code('[agents.NAME]'),
    ' in ',
    code('tentbox.toml'),
    ', and restart Tentbox.',
  )
  #agents: string[] = []
  #at: Pointed | null = null
  #isWorking = false
  #isSending = false

  constructor(api: Api, actions: Actions) {
    this.#api = api
    this.#actions = actions
    const point = iconButton('inspect', 'Point at something in the output', actions.point)
    const spacer = element('span', { class: 'spacer' })
    const tools = element('footer', {}, point, this.#picker, spacer, this.#send)
    this.#form = form('draft', () => this.#submit(), this.#chip, this.#text, tools)
    this.#form.hidden = true
    fill(this.element, this.#problem, this.#none, this.#form)
    this.#text.value = this.#tab.get<string>('draft') ?? ''
    this.#text.addEventListener('input', () => this.#tab.set('draft', this.#text.value))
    this.#text.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
      event.preventDefault()
      void this.#submit()
    })
    this.#picker.addEventListener('change', () => {
      this.#tab.set('agent', this.#picker.value)
      this.#draw()
    })
  }

  get canSend(): boolean {
    return this.#agents.length > 0
  }

  focus(): void {
    this.#text.focus()
  }

  update(agents: string[], isWorking: boolean): void {
    if (agents.join('\n') !== this.#agents.join('\n')) {
      const chosen = this.#tab.get<string>('agent')
      fill(this.#picker, ...agents.map((name) => new Option(name, name, false, name === chosen)))
    }
    if (isWorking !== this.#isWorking) setText(this.#problem, '')
    this.#agents = agents
    this.#isWorking = isWorking
    this.#draw()
  }

  async attach(at: Pointed): Promise<void> {
    this.#at = at
    const label = element(
      'span',
      { class: 'clipped', title: `On the screen ${at.screen}` },
      at.place.file,
    )
    const remove = () => {
      this.#detach()
      this.focus()
    }
    fill(this.#chip, label, iconButton('close', 'Do not point at this', remove))
    // If there is no such file, sending says so.
    const saved = await this.#api.call('read', { path: at.place.file }).catch(() => null)
    if (saved) setText(label, nameOfTag(saved.text, at))
  }

  #detach(): void {
    this.#at = null
    fill(this.#chip)
  }

  async #submit(): Promise<void> {
    const { value: typed } = this.#text
    const at = this.#at
    if (!typed.trim()) return this.focus()
    if (this.#isWorking) {
      return setText(this.#problem, 'A turn is working. Wait for it, or stop it.')
    }
    if (this.#isSending) return
    this.#setSending(true)
    setText(this.#problem, '')
    try {
      await this.#api.call('send', { agent: this.#picker.value, message: typed.trim(), at })
      // What was typed or pointed at meanwhile is for the next message.
      if (this.#text.value.startsWith(typed)) {
        this.#text.value = this.#text.value.slice(typed.length)
      }
      if (this.#at === at) this.#detach()
      this.#tab.set('draft', this.#text.value)
      this.#actions.sent()
    } catch (error) {
      setText(this.#problem, adviceFor(error))
    }
    this.#setSending(false)
  }

  #setSending(isSending: boolean): void {
    this.#isSending = isSending
    this.#draw()
  }

  #draw(): void {
    this.#none.hidden = this.canSend
    this.#form.hidden = !this.canSend
    this.#picker.hidden = this.#agents.length < 2
    // Marked as disabled and not made so, which would drop the focus.
    this.#send.ariaDisabled = String(this.#isWorking || this.#isSending)
    this.#text.placeholder = `Ask ${this.#picker.value} for a change`
  }
}

function nameOfTag(text: string, { place: { file, from } }: Pointed): string {
  const name = /^<[\w.:-]*/.exec(text.slice(from, from + 40))?.[0]
  const line = text.slice(0, from).split(/\r\n?|\n/).length
  return `${name ? `${name}> ` : ''}${file}:${line}`
}

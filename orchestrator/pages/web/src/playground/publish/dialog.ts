import { showDialog } from '../../shared/dialogs.ts'
import { button, type Child, code, element, fill, form, textField } from '../../shared/dom.ts'
import type { Jump } from '../../shared/rows.ts'
import type { Toasts } from '../../shared/toasts.ts'
import type { Api } from '../api.ts'
import * as parts from './parts.ts'
import type { Live, Published } from './shapes.ts'

const MAX_MESSAGE = 200

interface Surroundings {
  api: Api
  toasts: Toasts
  jump: Jump
  /** How many files have unsaved edits. */
  unsaved: number
}

type Stage =
  | { is: 'refused' | 'checking' | 'working' }
  | { is: 'ready' | 'same' | 'done'; answer: Published }
  | { is: 'failed'; error: unknown }

/** Shows what a dry run finds, and then publishes those very files, or goes back. */
export class PublishDialog {
  readonly #around: Surroundings
  readonly #heading = element('h2')
  readonly #standing = element('div', { class: 'standing' })
  readonly #report = element('div', { class: 'report', role: 'status' })
  readonly #message = textField('Message', {
    placeholder: 'What has changed (optional)',
    maxlength: MAX_MESSAGE,
  })
  readonly #accept = element('input', { type: 'checkbox' })
  readonly #accepting = element('label', {}, this.#accept, 'I accept what this does to the data')
  readonly #switch = button('', () => this.#turnAround(), { class: 'button quiet' })
  readonly #close = button('', () => this.#dialog?.close())
  readonly #confirm = element('button')
  #dialog: HTMLDialogElement | null = null
  #live: Live
  #back = false
  #stage: Stage = { is: 'refused' }

  constructor(live: Live, around: Surroundings) {
    this.#live = live
    this.#around = around
  }

  show(): void {
    const spacer = element('span', { class: 'spacer' })
    const content = form(
      'question',
      () => this.#submit(),
      this.#heading,
      this.#standing,
      this.#report,
      this.#accepting,
      this.#message,
      element('footer', {}, this.#switch, spacer, this.#close, this.#confirm),
    )
    this.#dialog = showDialog('Publish', 'small-dialog publish', content)
    if (this.#live.may_publish) void this.#check()
    else this.#enter({ is: 'refused' })
    ;(this.#message.hidden ? this.#close : this.#message).focus()
  }

  #turnAround(): void {
    this.#back = !this.#back
    void this.#check()
  }

  #submit(): void {
    if (this.#stage.is === 'ready') void this.#publish(this.#stage.answer)
    else if (this.#stage.is === 'failed') void this.#check()
  }

  async #check(): Promise<void> {
    const checking: Stage = { is: 'checking' }
    this.#accept.checked = false
    this.#enter(checking)
    const next = await this.#around.api.call('publish', { dry_run: true, back: this.#back }).then(
      (answer): Stage => ({ is: answer.version === answer.previous ? 'same' : 'ready', answer }),
      (error: unknown): Stage => ({ is: 'failed', error }),
    )
    // The person may have turned to the other question meanwhile.
    if (this.#stage === checking) this.#enter(next)
  }

  async #publish({ version }: Published): Promise<void> {
    const { api, toasts } = this.#around
    const order = {
      message: this.#back ? '' : this.#message.value.trim(),
      back: this.#back,
      accept_impact: this.#accept.checked,
      expect: version,
    }
    this.#enter({ is: 'working' })
    // Closing the dialog does not call it off, so then a toast tells how it went.
    await toasts.attempt(async () => {
      try {
        const answer = await api.call('publish', order)
        this.#live = await api.call('live', {}).catch(() => this.#live)
        this.#enter({ is: 'done', answer })
        if (!this.#dialog?.open) toasts.show({ tone: 'good', text: `${answer.version} is live.` })
      } catch (error) {
        if (!this.#dialog?.open) throw error
        this.#enter({ is: 'failed', error })
      }
    })
  }

  #enter(stage: Stage): void {
    const focused = document.activeElement as HTMLElement | null
    const { is } = (this.#stage = stage)
    const verb = this.#back ? 'Go back' : 'Publish'
    const isOpen = ['checking', 'ready', 'same', 'failed'].includes(is)
    const harms = stage.is === 'ready' && stage.answer.impact.some((one) => one.needs_accepting)

    this.#heading.textContent = this.#back ? 'Go back to the version before' : 'Publish'
    fill(this.#standing, ...parts.whatIsLive(this.#live))
    fill(this.#report, ...this.#reportOf(stage))
    this.#accepting.hidden = !harms
    this.#accept.required = harms
    this.#message.hidden = this.#back || !['checking', 'ready', 'working'].includes(is)
    this.#message.readOnly = is === 'working'
    this.#switch.hidden = !isOpen || !(this.#back || this.#live.can_go_back)
    this.#switch.textContent = this.#back ? 'Publish instead' : 'Go back…'
    this.#close.textContent = is === 'checking' || is === 'ready' ? 'Cancel' : 'Close'
    this.#confirm.hidden = ['refused', 'same', 'done'].includes(is)
    this.#confirm.textContent = is === 'failed' ? 'Check again' : verb
    this.#confirm.className = `button ${harms ? 'danger' : 'primary'}`
    // Marked as disabled and not made so, which would drop the focus.
    this.#confirm.ariaDisabled = is === 'checking' || is === 'working' ? 'true' : null
    if (this.#dialog?.open && !focused?.checkVisibility()) this.#close.focus()
  }

  #reportOf(stage: Stage): Child[] {
    const jump: Jump = (place) => {
      this.#dialog?.close()
      return this.#around.jump(place)
    }
    const unsaved = !this.#back && parts.unsavedEdits(this.#around.unsaved)
    switch (stage.is) {
      case 'refused':
        return [parts.notAllowed(this.#live)]
      case 'checking':
        return [parts.busy(this.#back ? 'Looking at the data…' : 'Building and checking…'), unsaved]
      case 'working':
        return [parts.busy(this.#back ? 'Going back…' : 'Publishing…')]
      case 'failed':
        return [...parts.failure(stage.error, jump), unsaved]
      case 'same':
        return [parts.good('The saved files are live already.'), unsaved]
      case 'done':
        return [parts.good(this.#back ? 'The version before is live again.' : 'Published.')]
      case 'ready':
        return [
          this.#back
            ? parts.good(code(stage.answer.version), ' can go live again.')
            : parts.good('The saved files have passed the check, and can go live.'),
          unsaved,
          ...parts.impactOf(stage.answer),
          parts.listOf(stage.answer.findings, jump),
        ]
    }
  }
}

import { isRefusal, NOT_FOUND } from '../../shared/calls.ts'
import { button, element, emptyState, fill, setText } from '../../shared/dom.ts'
import { icon } from '../../shared/icons.ts'
import { paced } from '../../shared/pace.ts'
import type { Jump } from '../../shared/rows.ts'
import type { Toasts } from '../../shared/toasts.ts'
import type { Api } from '../api.ts'
import type { TurnNews } from '../news.ts'
import { Composer } from './composer.ts'
import { showDiff } from './diff.ts'
import type { Turn } from './shapes.ts'
import { type Actions as TurnActions, TurnView } from './turn.ts'
import { askToUndo } from './undo.ts'
import { standingOf } from './wording.ts'

const MOST_TURNS = 100
const DATA_KEPT = 'The test data stays as it was before the undo.'

interface Actions {
  jump: Jump
  point(): void
  sent(): void
}

/** The workspace's turns, whoever started them, above the next message. */
export class Chat {
  readonly composer: Composer
  readonly #api: Api
  readonly #toasts: Toasts
  readonly #turnActions: TurnActions
  readonly #views = new Map<string, TurnView>()
  readonly #feed = element('div', {
    class: 'feed',
    role: 'log',
    'aria-live': 'off',
    'aria-label': 'Turns',
    tabindex: 0,
  })
  readonly #empty = emptyState(
    'No turns yet',
    'What an agent does here shows step by step, and can be undone.',
  )
  readonly #stop = button([icon('stop'), 'Stop'], () => this.stop(), { hidden: '' })
  readonly #announcer = element('p', { class: 'unseen', role: 'status', 'aria-label': 'Turn' })
  /** Those whose steps on the page may be out of date. */
  readonly #behind = new Set<TurnView>()
  readonly #catchUp = paced(100, () => this.#readSteps())
  #isAtEnd = true

  constructor(pane: HTMLElement, api: Api, toasts: Toasts, { jump, point, sent }: Actions) {
    this.#api = api
    this.#toasts = toasts
    this.#turnActions = {
      jump,
      stepsOpened: () => this.#catchUp(),
      showDiff: (turn) => toasts.attempt(() => showDiff(api, turn)),
      undo: (turn) => toasts.attempt(() => this.#undo(turn)),
    }
    this.composer = new Composer(api, {
      point,
      sent: () => {
        this.#isAtEnd = true
        this.#follow()
        sent()
      },
    })
    const heading = element('h2', { class: 'spacer' }, 'Chat')
    const bar = element('header', { class: 'bar' }, heading, this.#stop)
    fill(pane, bar, this.#feed, this.#announcer, this.composer.element)
    this.#feed.addEventListener('scroll', () => this.#notePosition())
    // One who unfolds something wants to read it, and not to be taken to the end.
    const onceDrawn = () => requestAnimationFrame(() => this.#notePosition())
    this.#feed.addEventListener('toggle', onceDrawn, true)
    new ResizeObserver(() => this.#follow()).observe(this.#feed)
  }

  get isWorking(): boolean {
    return this.#turns.some(({ state }) => state === 'working')
  }

  get #turns(): Turn[] {
    return Array.from(this.#views.values(), ({ turn }) => turn)
  }

  hear({ agents, items: turns, replaces }: TurnNews): void {
    if (replaces) {
      const ids = new Set(turns.map(({ id }) => id))
      for (const id of this.#views.keys()) if (!ids.has(id)) this.#drop(id)
    }
    for (const turn of turns) this.#take(turn, turn === turns.at(-1), !replaces)
    for (const id of Array.from(this.#views.keys()).slice(0, -MOST_TURNS)) this.#drop(id)
    if (this.#views.size > 0) this.#empty.remove()
    else this.#feed.append(this.#empty)

    const { isWorking } = this
    if (!isWorking && document.activeElement === this.#stop) this.focus()
    this.#stop.hidden = !isWorking
    this.composer.update(agents, isWorking)
    this.#follow()
    this.#catchUp()
  }

  focus(): void {
    if (this.composer.canSend) this.composer.focus()
    else this.#feed.focus()
  }

  async stop(): Promise<void> {
    if (this.#stop.ariaDisabled) return
    this.#stop.ariaDisabled = 'true'
    await this.#toasts.attempt(() =>
      this.#api.call('stop', {}).catch((error: unknown) => {
        // It has just ended by itself.
        if (!isRefusal(error, NOT_FOUND)) throw error
      })
    )
    this.#stop.ariaDisabled = null
  }

  #take(turn: Turn, isLast: boolean, isNews: boolean): void {
    let view = this.#views.get(turn.id)
    if (isNews && view?.turn.state !== turn.state) {
      setText(
        this.#announcer,
        `${standingOf(turn)[1]} ${turn.state === 'done' ? (turn.answer ?? '') : ''}`,
      )
    }
    if (view) view.update(turn)
    else {
      view = new TurnView(turn, this.#turnActions)
      this.#views.set(turn.id, view)
      this.#feed.append(view.element)
      if (turn.state === 'working' || (isLast && turn.state !== 'undone')) view.open()
    }
    this.#behind.add(view)
  }

  #drop(id: string): void {
    const view = this.#views.get(id)
    if (!view) return
    view.element.remove()
    this.#views.delete(id)
    this.#behind.delete(view)
  }

  async #readSteps(): Promise<void> {
    for (const view of Array.from(this.#behind).filter(({ isOpen }) => isOpen)) {
      this.#behind.delete(view)
      const { steps, turn } = view
      const start = steps.settled
      const hasEnded = turn.state !== 'working'
      try {
        const read = await this.#api.call('steps', { turn: turn.id, start })
        steps.update(start, read, hasEnded)
      } catch {
        // A failure is the connection's, which has its own banner. A new connection tries again.
        this.#behind.add(view)
      }
      const { error, answer } = turn
      const ending = error ? `${error.code}: ${error.message}` : answer
      if (hasEnded && ending) steps.leaveOut(ending)
      if (view.element.nextSibling) this.#notePosition()
      else this.#follow()
    }
  }

  async #undo(turn: Turn): Promise<void> {
    const undone = await askToUndo(this.#api, turn, this.#turns)
    const view = this.#views.get(turn.id)
    if (!undone || !view) return
    view.showKept([...(undone.data === 'kept' ? [DATA_KEPT] : []), ...undone.kept])
    // Its button for undoing, which had the focus, is gone.
    view.element.focus({ preventScroll: true })
    view.element.querySelector('.kept')?.scrollIntoView({ block: 'nearest' })
  }

  #notePosition(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.#feed
    if (clientHeight > 0) this.#isAtEnd = scrollHeight - scrollTop - clientHeight < 24
  }

  #follow(): void {
    if (this.#isAtEnd) this.#feed.scrollTop = this.#feed.scrollHeight
  }
}

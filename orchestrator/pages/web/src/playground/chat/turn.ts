import { button, element, fill, setText } from '../../shared/dom.ts'
import { icon } from '../../shared/icons.ts'
import type { Jump } from '../../shared/rows.ts'
import { counted, timeOrDate } from '../../shared/words.ts'
import { fold } from './fold.ts'
import type { Turn } from './shapes.ts'
import { StepList } from './steps.ts'
import { standingOf, titleOf, usageOf } from './wording.ts'

const POINTING = /\n\nThe person points at (the (?:tag|screen) .*)\.$/

export interface Actions {
  jump: Jump
  stepsOpened(view: TurnView): unknown
  showDiff(turn: Turn): unknown
  undo(turn: Turn): unknown
}

/** One turn in the chat. It is changed in place, so that news moves neither focus nor selection. */
export class TurnView {
  readonly element: HTMLElement
  readonly steps: StepList
  turn: Turn
  readonly #fold: HTMLDetailsElement
  readonly #answer = element('p', { class: 'said answer' })
  readonly #standing = element('p')
  readonly #error = element('p', { class: 'toned error' })
  readonly #usage = element('p', { class: 'soft usage' })
  readonly #kept = element('div', { class: 'kept' })
  readonly #diff: HTMLElement
  readonly #undo: HTMLElement

  constructor(turn: Turn, actions: Actions) {
    this.turn = turn
    this.steps = new StepList(actions.jump)
    this.#fold = fold([turn.agent === null ? 'Steps' : `Steps of ${turn.agent}`])
    this.#fold.append(this.steps.element)
    this.#fold.addEventListener('toggle', () => this.isOpen && actions.stepsOpened(this))
    this.#diff = button('', () => actions.showDiff(this.turn), { title: 'Show the diff' })
    this.#undo = button([icon('undo'), 'Undo'], () => actions.undo(this.turn))
    this.element = element(
      'article',
      { 'aria-label': titleOf(turn), tabindex: -1 },
      headOf(turn),
      this.#fold,
      this.#answer,
      element('div', { class: 'ending' }, this.#standing, this.#error, this.#usage),
      this.#kept,
      element('footer', {}, this.#diff, this.#undo),
    )
    this.update(turn)
  }

  get isOpen(): boolean {
    return this.#fold.open
  }

  open(): void {
    this.#fold.open = true
  }

  update(turn: Turn): void {
    this.turn = turn
    const { state, answer, error, changed } = turn
    const [tone, words] = standingOf(turn)
    this.element.className = `turn ${state}`
    this.#standing.className = `state ${tone}`
    setText(this.#standing, words)
    // Until the end, it is only an earlier round's.
    setText(this.#answer, state === 'working' ? '' : (answer?.trim() ?? ''))
    setText(this.#error, error ? `${error.code}: ${error.message} ${error.fix}` : '')
    setText(this.#usage, usageOf(turn))
    setText(this.#diff, `${counted(changed, 'file')} changed`)
    // A product's own agent shows no steps until the check.
    this.#fold.hidden = turn.agent === null && state === 'working'
    this.#diff.hidden = changed === 0
    this.#undo.hidden = state === 'undone'
  }

  /** What an undo that was asked for on this page has left as it was. */
  showKept(sentences: string[]): void {
    const items = sentences.map((sentence) => element('li', {}, sentence))
    if (items.length > 0) {
      fill(this.#kept, element('b', {}, 'Not undone'), element('ul', {}, ...items))
    }
  }
}

function headOf({ message, caller, agent, started }: Turn): HTMLElement {
  const pointing = POINTING.exec(message)
  const text = message.slice(0, pointing?.index).trim()
  const who = [caller, agent === null && 'The product’s own agent'].filter(Boolean)
  return element(
    'header',
    {},
    element(
      'p',
      { class: 'soft byline' },
      element('span', { class: 'clipped' }, who.join(' · ')),
      element('time', { datetime: started }, timeOrDate(new Date(started))),
    ),
    element(
      'div',
      { class: 'asked' },
      element('p', { class: text ? 'said' : 'soft' }, text || 'No message'),
      pointing && element('p', { class: 'soft pointing' }, `Points at ${pointing[1]}`),
    ),
  )
}

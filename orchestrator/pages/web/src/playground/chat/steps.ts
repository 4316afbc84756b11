import { element, setText } from '../../shared/dom.ts'
import { findingRow, type Jump } from '../../shared/rows.ts'
import { counted } from '../../shared/words.ts'
import { fold } from './fold.ts'
import type { Step } from './shapes.ts'

/** The arguments that say what a tool was used on, the most telling first. */
const SUBJECTS = ['path', 'name', 'table', 'text', 'source']

/** A turn's steps. One that is done is drawn once, so it keeps its focus and its fold. */
export class StepList {
  readonly element = element('ol', { class: 'steps', 'aria-label': 'Steps' })
  readonly #jump: Jump
  readonly #drawn: { step: Step; row: HTMLElement }[] = []

  constructor(jump: Jump) {
    this.#jump = jump
  }

  /** How many steps, from the first, can no longer change. */
  get settled(): number {
    const first = this.#drawn.findIndex(({ step }) => !step.done)
    return first < 0 ? this.#drawn.length : first
  }

  /** Takes all the steps from `start` on. */
  update(start: number, steps: Step[], hasEnded: boolean): void {
    for (const { row } of this.#drawn.splice(start + steps.length)) row.remove()
    for (const [offset, step] of steps.entries()) {
      const earlier = this.#drawn[start + offset]
      const isCutShort = hasEnded && !step.done
      if (!isCutShort && JSON.stringify(earlier?.step) === JSON.stringify(step)) continue
      const row = this.#rowOf(step, isCutShort)
      this.#drawn[start + offset] = { step, row }
      if (earlier) replace(earlier.row, row)
      else this.element.append(row)
    }
  }

  /** The agent's last word, or its error, has its own place under the steps. */
  leaveOut(ending: string): void {
    const last = this.#drawn.findLast(({ step }) => step.kind === 'model')
    if (last?.step.done && last.step.text.trim() === ending.trim()) setText(last.row, '')
  }

  #rowOf(step: Step, isCutShort: boolean): HTMLElement {
    const { kind, done, failed, text } = step
    if (kind === 'tool' || kind === 'step') return callRow(step, isCutShort)
    if (!done) {
      const doing = kind === 'model' ? 'Asking the model' : 'Building and checking'
      return element('li', { class: 'soft' }, isCutShort ? `${doing} was cut short.` : `${doing}…`)
    }
    if (kind === 'check') return checkRow(step, this.#jump)
    return element('li', { class: failed ? 'said toned error' : 'said' }, text.trim())
  }
}

function replace(earlier: HTMLElement, row: HTMLElement): void {
  const hadFocus = earlier.contains(document.activeElement)
  if (earlier.querySelector('[open]')) row.querySelector('details')?.setAttribute('open', '')
  earlier.replaceWith(row)
  if (hadFocus) row.querySelector('summary')?.focus()
}

function callRow({ name, input, text, failed, done }: Step, isCutShort: boolean): HTMLElement {
  const given = typeof input === 'object' ? (input ?? {}) : { arguments: input }
  const subject = String(SUBJECTS.map((key) => given[key]).find(Boolean) ?? '')
  const line = [
    element('b', { class: 'clipped' }, name),
    ' ',
    element('span', { class: 'clipped subject' }, subject.slice(0, 200)),
    ' ',
    failed && element('span', { class: 'toned error' }, 'failed'),
    !done && (isCutShort ? 'cut short' : 'running…'),
  ]
  const parts = [...Object.entries(given), ...(text ? [['answer', text] as const] : [])]
  const details = () =>
    parts.length === 0 ? [element('p', { class: 'soft' }, 'No details.')] : parts.flatMap((
      [key, value],
    ) => [element('p', { class: 'soft' }, key), element('pre', {}, String(value))])
  return element('li', { class: 'call' }, fold(line, details))
}

function checkRow({ round, findings }: Step, jump: Jump): HTMLElement {
  const errors = findings.filter(({ level }) => level === 'error').length
  const verdict = errors > 0 ? `found ${counted(errors, 'error')}` : 'passed'
  return element(
    'li',
    { class: 'check' },
    element(
      'p',
      { class: `state ${errors > 0 ? 'error' : 'good'}` },
      `Round ${round}: the check ${verdict}`,
    ),
    findings.length > 0 &&
      element('ul', { 'aria-label': 'Findings' }, ...findings.map((one) => findingRow(one, jump))),
  )
}

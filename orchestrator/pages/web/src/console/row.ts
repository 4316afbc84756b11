import { button, element, fill, iconButton, setText } from '../shared/dom.ts'
import { icon } from '../shared/icons.ts'
import { nameOf } from '../shared/rows.ts'
import { size } from '../shared/words.ts'
import { type Box, errorsOf, memoryOf, type Workspace } from './api.ts'

export interface Actions {
  openPlayground(workspace: Workspace): unknown
  showLogs(workspace: Workspace): unknown
  sleep(workspace: Workspace): Promise<unknown>
  wake(workspace: Workspace): Promise<unknown>
  remove(workspace: Workspace): unknown
}

const STATES = {
  building: { words: 'Building', tone: 'note' },
  awake: { words: 'Awake', tone: 'good' },
  asleep: { words: 'Asleep', tone: 'soft' },
}

/** A workspace's row. It is changed in place, so that polling moves neither focus nor selection. */
export class WorkspaceRow {
  readonly element: HTMLElement
  readonly #title = element('strong', { class: 'clipped' })
  readonly #details = element('span', { class: 'soft clipped' })
  readonly #error = element('p', { class: 'failure' })
  readonly #state = element('span')
  readonly #turn = element('p', { class: 'turn' })
  readonly #live = element('a', { class: 'live', target: '_blank', rel: 'noopener' })
  readonly #boxes = element('ul', { class: 'boxes' })
  readonly #memory = element('td', { class: 'memory' })
  readonly #toggle: HTMLElement
  #workspace: Workspace
  #boxIds = ''

  constructor(workspace: Workspace, actions: Actions) {
    this.#workspace = workspace
    const { id, url } = workspace
    const quiet = { class: 'button quiet' }
    const label = `Open the preview of ${id}`
    const link = { href: url, target: '_blank', rel: 'noopener', 'aria-label': label, title: label }
    this.#toggle = button('', () => this.#sleepOrWake(actions), { class: 'button quiet toggle' })
    const controls = [
      button('Playground', () => actions.openPlayground(this.#workspace), {
        'aria-label': `Playground of ${id}`,
      }),
      button('Logs', () => actions.showLogs(this.#workspace), {
        ...quiet,
        'aria-label': `Logs of ${id}`,
      }),
      this.#toggle,
      element('a', { class: 'icon-button', ...link }, icon('external')),
      iconButton('trash', `Remove ${id}`, () => actions.remove(this.#workspace)),
    ]
    this.element = element(
      'tr',
      {},
      element('th', { scope: 'row' }, this.#title, this.#details, this.#live, this.#error),
      element('td', {}, this.#state, this.#turn),
      element('td', {}, this.#boxes),
      this.#memory,
      element('td', {}, element('div', { class: 'actions' }, ...controls)),
    )
  }

  update(workspace: Workspace, boxes: Box[]): void {
    this.#workspace = workspace
    const { id, title, owner, shared, state, turn } = workspace
    const details = [title !== id && id, owner && `owned by ${owner}`, shared && 'shared']
    setText(this.#title, title)
    setText(this.#details, details.filter(Boolean).join(' · '))
    setText(this.#error, failureOf(workspace))
    setText(this.#state, STATES[state].words)
    this.#state.className = `state ${STATES[state].tone}`
    setText(this.#turn, turn ? 'Turn working' : '')
    setText(this.#memory, memoryOf(boxes) > 0 ? size(memoryOf(boxes)) : '')
    const verb = state === 'asleep' ? 'Wake' : 'Sleep'
    setText(this.#toggle, verb)
    this.#toggle.ariaLabel = `${verb} ${id}`
    this.#updateLive(workspace)
    this.#updateBoxes(boxes)
  }

  #updateLive({ id, live_url: url, live_version: version }: Workspace): void {
    this.#live.hidden = !version
    if (!version) return
    this.#live.href = url
    this.#live.title = `Open the live side of ${id}`
    setText(this.#live, `Live: ${version}`)
  }

  #updateBoxes(boxes: Box[]): void {
    const ids = boxes.map(({ id }) => id).join()
    if (ids !== this.#boxIds) fill(this.#boxes, ...boxes.map(boxItem))
    this.#boxIds = ids
    for (const [index, { id, state, memory, memory_limit: limit }] of boxes.entries()) {
      const item = this.#boxes.children[index]
      if (!item) continue
      const [, standing, used] = item.children
      if (standing) setText(standing, state)
      if (used) setText(used, memory === null ? '' : size(memory))
      item.setAttribute('title', limit === null ? `Box ${id}` : `Box ${id}, at most ${size(limit)}`)
    }
  }

  /** Marked as disabled and not made so, which would drop the focus. */
  async #sleepOrWake(actions: Actions): Promise<void> {
    if (this.#toggle.ariaDisabled) return
    this.#toggle.ariaDisabled = 'true'
    await actions[this.#workspace.state === 'asleep' ? 'wake' : 'sleep'](this.#workspace)
    this.#toggle.ariaDisabled = null
  }
}

function boxItem({ side, kind }: Box): HTMLElement {
  const name = element('span', {}, side === 'live' ? `live ${kind}` : kind)
  return element('li', {}, name, ' ', element('span'), ' ', element('span'))
}

function failureOf(workspace: Workspace): string {
  const [first, ...others] = errorsOf(workspace)
  if (!first) return ''
  const place = first.where ? `${nameOf(first.where)}: ` : ''
  const more = others.length > 0 ? ` (and ${others.length} more)` : ''
  return `${first.code} ${place}${first.message.split('\n', 1)[0]}${more}`
}

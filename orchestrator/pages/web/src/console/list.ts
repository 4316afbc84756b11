import { button, code, element, emptyState, fill, setText, textField } from '../shared/dom.ts'
import { counted } from '../shared/words.ts'
import { type Box, errorsOf, type Overview, type Workspace } from './api.ts'
import { type Actions, WorkspaceRow } from './row.ts'

const PAGE = 100
const COLUMNS = ['Workspace', 'State', 'Boxes', 'Memory', 'Actions']
const GROUPS: Record<string, (workspace: Workspace) => boolean> = {
  All: () => true,
  Awake: ({ state }) => state !== 'asleep',
  Asleep: ({ state }) => state === 'asleep',
  Live: ({ live_version: version }) => Boolean(version),
  Failing: (workspace) => errorsOf(workspace).length > 0,
}

/** The table of workspaces, with its filter. */
export class WorkspaceList {
  readonly element = element('div')
  readonly #actions: Actions
  readonly #filter = textField('Filter', {
    type: 'search',
    placeholder: 'Filter by id, title or owner',
  })
  readonly #groups = element('div', { class: 'groups', role: 'group', 'aria-label': 'Show' })
  readonly #body = element('tbody')
  readonly #table: HTMLElement
  readonly #tools = element('div', { class: 'tools' }, this.#filter, this.#groups)
  readonly #noMatch = emptyState('No workspace matches')
  readonly #none = emptyState(
    'No workspaces yet',
    'Make one with ',
    code('tentbox create shop --template react'),
    ', and it shows here.',
  )
  readonly #more = button('', () => this.#showMore(), { class: 'button more' })
  readonly #rows = new Map<string, WorkspaceRow>()
  #overview: Overview = { workspaces: [], boxes: [] }
  #group = 'All'
  #most = PAGE

  constructor(actions: Actions) {
    this.#actions = actions
    const heads = COLUMNS.map((name) => element('th', { scope: 'col' }, element('span', {}, name)))
    const head = element('thead', {}, element('tr', {}, ...heads))
    this.#table = element('table', { 'aria-label': 'Workspaces' }, head, this.#body)
    for (const group of Object.keys(GROUPS)) {
      const choose = () => this.#narrow(group)
      this.#groups.append(button([group, ' ', element('span')], choose, { class: 'button quiet' }))
    }
    fill(this.element, this.#tools, this.#table, this.#noMatch, this.#none, this.#more)
    this.#filter.addEventListener('input', () => this.#narrow(this.#group))
    this.#body.addEventListener('keydown', (event) => moveBetweenRows(event))
    addEventListener('keydown', (event) => {
      if (event.key !== '/' || document.activeElement === this.#filter) return
      event.preventDefault()
      this.#filter.focus()
    })
  }

  update({ workspaces, boxes }: Overview): void {
    this.#overview = { workspaces: workspaces.toSorted((a, b) => (a.id < b.id ? -1 : 1)), boxes }
    this.#draw()
  }

  #narrow(group: string): void {
    this.#group = group
    this.#most = PAGE
    this.#draw()
  }

  #showMore(): void {
    const first = this.#most
    this.#most += PAGE
    this.#draw()
    this.#body.children[first]?.querySelector('button')?.focus()
  }

  #draw(): void {
    const { workspaces } = this.#overview
    const words = this.#filter.value.toLowerCase().split(/\s+/)
    const named = workspaces.filter(({ id, title, owner }) => {
      const text = `${id} ${title} ${owner ?? ''}`.toLowerCase()
      return words.every((word) => text.includes(word))
    })
    let matching = named
    for (const [index, [group, belongs]] of Object.entries(GROUPS).entries()) {
      const members = named.filter(belongs)
      if (group === this.#group) matching = members
      const choice = this.#groups.children[index]
      choice?.setAttribute('aria-pressed', String(group === this.#group))
      if (choice?.lastChild) setText(choice.lastChild, members.length.toLocaleString('en'))
    }

    this.#drawRows(matching.slice(0, this.#most))
    const left = matching.length - this.#most
    this.#tools.hidden = workspaces.length === 0
    this.#none.hidden = workspaces.length > 0
    this.#table.hidden = matching.length === 0
    this.#noMatch.hidden = matching.length > 0 || workspaces.length === 0
    this.#more.hidden = left <= 0
    setText(this.#more, left > 0 ? `Show more (${counted(left, 'workspace')} left)` : '')
  }

  #drawRows(workspaces: Workspace[]): void {
    const ids = new Set(workspaces.map(({ id }) => id))
    let lostFocusAt = -1
    for (const [id, row] of this.#rows) {
      if (ids.has(id)) continue
      if (row.element.contains(document.activeElement)) {
        lostFocusAt = Array.from(this.#body.children).indexOf(row.element)
      }
      row.element.remove()
      this.#rows.delete(id)
    }

    const boxes = new Map<string | null, Box[]>()
    for (const box of this.#overview.boxes) {
      boxes.set(box.workspace, [...(boxes.get(box.workspace) ?? []), box])
    }
    let next = this.#body.firstChild
    for (const workspace of workspaces) {
      const row = this.#rows.get(workspace.id) ?? new WorkspaceRow(workspace, this.#actions)
      this.#rows.set(workspace.id, row)
      row.update(workspace, boxes.get(workspace.id) ?? [])
      if (row.element === next) next = row.element.nextSibling
      else this.#body.insertBefore(row.element, next)
    }

    if (lostFocusAt < 0) return
    const neighbour = this.#body.children[lostFocusAt] ?? this.#body.lastElementChild
    const heir = neighbour?.querySelector('button') ?? this.#filter
    heir.focus({ preventScroll: true })
  }
}

/** Up and down go to the same control of another workspace. */
function moveBetweenRows(event: KeyboardEvent): void {
  if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return
  const control = event.target as HTMLElement
  const row = control.closest('tr')
  const other = event.key === 'ArrowUp' ? row?.previousElementSibling : row?.nextElementSibling
  const column = Array.from(control.closest('.actions')?.children ?? [control]).indexOf(control)
  other?.querySelectorAll<HTMLElement>('.actions > *')[column]?.focus()
  if (other) event.preventDefault()
}

import { adviceFor, isRefusal } from '../../shared/calls.ts'
import { showDialog } from '../../shared/dialogs.ts'
import { button, type Child, element, fill, form } from '../../shared/dom.ts'
import { findingRow } from '../../shared/rows.ts'
import { counted } from '../../shared/words.ts'
import { type Api, DATA_IN_THE_WAY } from '../api.ts'
import type { Foreseen, Turn, Undone } from './shapes.ts'
import { titleOf } from './wording.ts'

const MOST_NAMED = 5

/** Says what would go, and undoes it if the person agrees. Null if they do not. */
export async function askToUndo(api: Api, turn: Turn, known: Turn[]): Promise<Undone | null> {
  const foreseen = await api.call('foresee', { turn: turn.id })
  if (document.querySelector('dialog[open]')) return null
  const later = foreseen.turns.length - 1
  const heading = later > 0
    ? `Undo this turn and ${counted(later, 'later one')}?`
    : 'Undo this turn?'
  const keep = element('input', { type: 'radio', name: 'data', checked: '' })
  const takeBack = element('input', { type: 'radio', name: 'data' })
  const choice = element(
    'fieldset',
    { 'aria-label': 'Test data' },
    element('label', {}, keep, 'Keep the data as it is now'),
    element('label', {}, takeBack, 'Take the data back too, and lose all changes to it since'),
  )
  choice.hidden = !(foreseen.can_go_back && foreseen.data === 'kept')
  const aboutData = element('p', {}, dataWords(foreseen))
  const problem = element('div', { class: 'problem', role: 'alert' })
  const confirm = element('button', { class: 'button danger' }, 'Undo')
  const cancel = button('Cancel', () => dialog.close(), { autofocus: '' })
  let undoing: Promise<Undone | null> = Promise.resolve(null)

  async function undo(): Promise<Undone | null> {
    confirm.ariaDisabled = 'true'
    confirm.textContent = 'Undoing…'
    fill(problem)
    try {
      // Unless it is forced, the orchestrator looks again, and keeps what was changed meanwhile.
      const data = takeBack.checked ? 'back' : null
      const undone = await api.call('undo', { turn: turn.id, data })
      dialog.close()
      return undone
    } catch (error) {
      if (!dialog.open) throw error
      confirm.ariaDisabled = null
      confirm.textContent = 'Undo'
      fill(problem, ...explain(error, foreseen))
      if (isRefusal(error, ...DATA_IN_THE_WAY) && foreseen.can_go_back) {
        aboutData.hidden = keep.disabled = true
        choice.hidden = keep.checked = false
        takeBack.required = true
        takeBack.focus()
      }
      return null
    }
  }

  const going = known.filter(({ id }) => foreseen.turns.includes(id))
  const content = form(
    'question',
    () => confirm.ariaDisabled || (undoing = undo()),
    element('h2', {}, heading),
    few(
      going.map((
        one,
      ) => (one.state === 'working' ? `${titleOf(one)} (still working)` : titleOf(one))),
    ),
    element('p', {}, fileWords(foreseen)),
    few(foreseen.changes.map(({ path }) => path), 'paths'),
    foreseen.kept.length > 0 && element('p', {}, `Not undone: ${foreseen.kept.join(' ')}`),
    aboutData,
    problem,
    choice,
    element('footer', {}, cancel, confirm),
  )
  const dialog = showDialog(heading, 'small-dialog undo', content)
  await new Promise((resolve) => dialog.addEventListener('close', resolve))
  // Closing the dialog does not call off an undo that is under way.
  return undoing
}

function fileWords({ changes: { length } }: Foreseen): string {
  if (length === 0) return 'No file changes.'
  const files = length === 1
    ? '1 file goes back to how it was'
    : `${counted(length, 'file')} go back to how they were`
  return `${files} before, whoever has saved since:`
}

function dataWords({ data, can_go_back: canGoBack }: Foreseen): string {
  if (data === 'back') {
    return 'The test data goes back too. It has changed only while an agent was working.'
  }
  if (canGoBack) return 'The test data has been changed since, while no agent was working.'
  return 'The test data stays as it is: its snapshot from then is no longer kept.'
}

function explain(error: unknown, { can_go_back: canGoBack }: Foreseen): Child[] {
  if (!isRefusal(error, ...DATA_IN_THE_WAY)) return [adviceFor(error)]
  const way = canGoBack
    ? 'It can be undone if the data goes back too.'
    : 'To let that data go, name it under “removed” in tent.ts, and undo again.'
  // Their fixes are for one who edits the definitions.
  const rows = error.findings.map((finding) => findingRow({ ...finding, fix: null, where: null }))
  return [
    `Nothing was undone: the earlier files have no place for data that is there now. ${way}`,
    element('ul', {}, ...rows),
  ]
}

function few(names: string[], className = ''): Child {
  const more = names.length - MOST_NAMED
  const lines = more > 1 ? [...names.slice(0, MOST_NAMED), `and ${more} more`] : names
  const items = lines.map((line) => element('li', { class: 'clipped' }, line))
  return items.length > 0 && element('ul', { class: `few ${className}` }, ...items)
}

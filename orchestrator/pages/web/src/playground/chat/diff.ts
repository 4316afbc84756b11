import { showDialog } from '../../shared/dialogs.ts'
import { type Child, element, emptyState, iconButton } from '../../shared/dom.ts'
import { counted } from '../../shared/words.ts'
import type { Api } from '../api.ts'
import { fold } from './fold.ts'
import type { FileDiff, Turn } from './shapes.ts'
import { titleOf } from './wording.ts'

const OPEN_AT_FIRST = 5
const TONES = { added: 'good', changed: 'note', removed: 'error' }

export async function showDiff(api: Api, turn: Turn): Promise<void> {
  const { files, more } = await api.call('diff', { turn: turn.id })
  if (document.querySelector('dialog[open]')) return
  const heading = `Changes: ${titleOf(turn)}`
  const dialog = showDialog(
    heading,
    'diff',
    element(
      'header',
      {},
      element('h2', { class: 'clipped spacer' }, heading),
      iconButton('close', 'Close', () => dialog.close()),
    ),
    element(
      'div',
      { class: 'feed' },
      ...files.map((file, index) => fileFold(file, index < OPEN_AT_FIRST)),
      files.length === 0 && emptyState('No file was changed'),
      more > 0 && element('p', { class: 'soft' }, `And ${counted(more, 'more file')}.`),
    ),
  )
}

function fileFold({ path, change, patch }: FileDiff, isOpen: boolean): HTMLElement {
  const line = [
    element('b', { class: 'clipped' }, path),
    ' ',
    element('span', { class: `toned ${TONES[change]}` }, change),
  ]
  const made = fold(line, () => linesOf(patch))
  made.open = isOpen
  return made
}

function linesOf(patch: string | null): Child[] {
  if (patch === null) {
    return [element('p', { class: 'soft' }, 'It is not text, or too large to show.')]
  }
  const lines = patch.replace(/\r?\n$/, '').split(/\r?\n/)
  // What comes before the first hunk only names the file.
  const first = lines.findIndex((line) => line.startsWith('@@'))
  if (first < 0) return [element('p', { class: 'soft' }, 'No line differs.')]
  return lines.slice(first).map((line) => {
    if (line.startsWith('+')) return element('ins', {}, line)
    if (line.startsWith('-')) return element('del', {}, line)
    return element('pre', { class: line.startsWith(' ') ? undefined : 'hunk' }, line)
  })
}

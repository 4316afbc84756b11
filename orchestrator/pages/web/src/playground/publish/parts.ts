// What the Publish dialog says.
import { adviceFor, Refusal } from '../../shared/calls.ts'
import { type Child, code, element } from '../../shared/dom.ts'
import { icon } from '../../shared/icons.ts'
import { findingRow, type Jump } from '../../shared/rows.ts'
import type { Finding } from '../../shared/shapes.ts'
import { counted, timeOrDate } from '../../shared/words.ts'
import type { Live, Published } from './shapes.ts'

export function whatIsLive({ url, release }: Live): Child[] {
  if (!release) return [element('p', {}, 'Nothing is live yet. Its address will be ', code(url))]
  const { version, time, message } = release
  const link = { href: url, target: '_blank', rel: 'noopener', title: 'Open the live side' }
  return [
    element('a', link, element('span', { class: 'clipped' }, url), icon('external')),
    element('p', {}, code(version), ` has been live since ${timeOrDate(new Date(time))}.`),
    message && element('p', { class: 'clipped', title: message }, message),
  ]
}

export function notAllowed({ workspace }: Live): Child {
  const command = code(`tentbox share ${workspace} --allow-publish`)
  return element('p', {}, 'Only the operator can publish from here. To let others, run ', command)
}

export function unsavedEdits(files: number): Child {
  const words = `Unsaved edits in ${counted(files, 'file')} are not published.`
  return files > 0 && element('p', { class: 'unsaved' }, words)
}

export function busy(words: string): Child {
  return element('p', { class: 'state note' }, words)
}

export function good(...words: Child[]): Child {
  return element('p', { class: 'state good' }, element('span', {}, ...words))
}

export function impactOf({ impact }: Published): Child[] {
  if (impact.length === 0) return [element('p', {}, 'The live data stays as it is.')]
  const items = impact
    .toSorted((a, b) => Number(b.needs_accepting) - Number(a.needs_accepting))
    .map(({ needs_accepting: harms, words }) =>
      element('li', { class: harms ? 'error' : '' }, words)
    )
  return [
    element('p', {}, 'What happens to the live data:'),
    element('ul', { class: 'impact', 'aria-label': 'Impact' }, ...items),
  ]
}

export function listOf(findings: Finding[], jump: Jump): Child {
  const rows = findings.map((finding) => findingRow(finding, jump))
  return rows.length > 0 && element('ul', { 'aria-label': 'Findings' }, ...rows)
}

export function failure(error: unknown, jump: Jump): Child[] {
  return [
    element('p', { class: 'problem', role: 'alert' }, adviceFor(error)),
    error instanceof Refusal && listOf(error.findings, jump),
  ]
}

import { type Child, element } from '../../shared/dom.ts'
import { icon } from '../../shared/icons.ts'

/** A line with details under it, which are drawn when it is first opened. */
export function fold(line: Child[], details?: () => Child[]): HTMLDetailsElement {
  const made = element(
    'details',
    { class: 'fold' },
    element('summary', {}, icon('chevron'), ...line),
  )
  if (details) {
    made.addEventListener('toggle', () => made.append(element('div', {}, ...details())), {
      once: true,
    })
  }
  return made
}

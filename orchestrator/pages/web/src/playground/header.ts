import { ask, showDialog } from '../shared/dialogs.ts'
import { button, type Child, code, element, fill, find, setText } from '../shared/dom.ts'
import { icon } from '../shared/icons.ts'
import { counted, shortcut } from '../shared/words.ts'
import type { Api, Build, State } from './api.ts'
import type { Connection } from './news.ts'

interface Actions {
  showFindings(): void
  showPalette(): void
}

/** The workspace's title and state, and a word when the page has lost touch with it. */
export class Header {
  readonly #api: Api
  readonly #workspace: string
  readonly #title = button('', () => this.rename(), {
    class: 'button quiet title',
    title: 'Rename the workspace',
  })
  readonly #titleText = element('span', { class: 'clipped' })
  readonly #build = element('span', { class: 'state', 'aria-live': 'polite' })
  readonly #unshared = button('Not shared', () => this.#explainSharing(), {
    class: 'button quiet unshared',
    hidden: '',
  })
  #connection: Connection = 'live'

  constructor(api: Api, workspace: string, controls: HTMLElement[], actions: Actions) {
    this.#api = api
    this.#workspace = workspace
    this.#title.append(this.#titleText)
    this.#setTitle(workspace)
    const keys = element('kbd', { 'aria-hidden': true }, shortcut('K'))
    const finder = [
      icon('search'),
      element('span', { class: 'spacer' }, 'Files and commands'),
      keys,
    ]
    fill(
      find('.top'),
      icon('tent'),
      element('h1', {}, this.#title),
      button(this.#build, actions.showFindings, {
        class: 'button quiet',
        title: 'Show the findings',
      }),
      this.#unshared,
      element('span', { class: 'spacer' }),
      button(finder, actions.showPalette, {
        class: 'button finder',
        'aria-label': 'Files and commands',
      }),
      ...controls,
    )
  }

  setState({ title, shared, build }: State): void {
    const [tone, words] = summaryOf(build)
    this.#setTitle(title)
    this.#build.className = `state ${tone}`
    setText(this.#build, words)
    this.#unshared.hidden = shared
  }

  setConnection(connection: Connection): void {
    if (connection === this.#connection || this.#connection === 'expired') return
    this.#connection = connection
    const kept = ' Unsaved edits are kept in this browser.'
    const command = code(`tentbox console ${this.#workspace}`)
    const words: Record<Connection, Child[]> = {
      live: [],
      lost: ['The connection to Tentbox is lost. Trying again…', kept],
      gone: ['This workspace has been removed.'],
      expired: ['This session has expired. Run ', command, ' for a new link.', kept],
    }
    const banner = find('.connection')
    banner.className = `connection banner ${connection === 'lost' ? 'warning' : 'error'}`
    fill(banner, connection !== 'live' && element('p', {}, ...words[connection]))
  }

  async rename(): Promise<void> {
    await ask({
      heading: 'Rename the workspace',
      explanation: `Its id stays ${this.#workspace}, and so does its address.`,
      field: { label: 'Title', value: this.#titleText.textContent },
      verb: 'Rename',
      act: (title) => this.#api.call('retitle', { title }),
    })
  }

  #setTitle(title: string): void {
    if (title === this.#titleText.textContent) return
    this.#titleText.textContent = title
    document.title = `${title} · Tentbox`
  }

  #explainSharing(): void {
    const heading = 'This workspace is not shared'
    const content = element(
      'div',
      { class: 'question' },
      element('h2', {}, heading),
      element(
        'p',
        {},
        'Saves from this page are built, but edits in the project’s folder are not noticed, ',
        'and eval files there get no answer.',
      ),
      element('p', {}, 'To share it, run ', code(`tentbox share ${this.#workspace}`), '.'),
      element('footer', {}, button('Close', () => dialog.close())),
    )
    const dialog = showDialog(heading, 'small-dialog', content)
  }
}

function summaryOf({ state, findings }: Build): [tone: string, words: string] {
  if (state === 'building') return ['note', 'Building…']
  if (state === 'failed') return ['error', 'Build failed']
  const warnings = findings.filter(({ level }) => level !== 'note').length
  return warnings > 0 ? ['warning', `Built, ${counted(warnings, 'finding')}`] : ['good', 'Built']
}

import { button } from '../shared/dom.ts'
import { paced } from '../shared/pace.ts'
import type { Place } from '../shared/shapes.ts'
import { Toasts } from '../shared/toasts.ts'
import type { Api, Settings, State } from './api.ts'
import { Chat } from './chat/chat.ts'
import { commandsOf } from './commands.ts'
import { Editor } from './editor/editor.ts'
import { EditorPane } from './editor/pane.ts'
import type { Project } from './editor/project.ts'
import { FilesPane } from './files/pane.ts'
import { Header } from './header.ts'
import { Layout } from './layout.ts'
import { type EvalNews, News } from './news.ts'
import type { Pointed, Tag } from './output/messages.ts'
import { OutputPane } from './output/pane.ts'
import { showPalette } from './palette.ts'
import { Panel } from './panel/panel.ts'
import { PublishDialog } from './publish/dialog.ts'

/** The parts of the page, and who tells whom. */
export class Workbench {
  readonly api: Api
  readonly project: Project
  readonly toasts = new Toasts('Notices')
  readonly layout = new Layout()
  readonly editor = new Editor()
  readonly editorPane: EditorPane
  readonly files: FilesPane
  readonly panel: Panel
  readonly header: Header
  /** In a browser box, the box frames the output. */
  readonly output: OutputPane | null
  /** Only a person's playground has one. */
  readonly chat: Chat | null
  readonly #evalToasts: Toasts
  readonly #refresh: () => void
  #revision: number | null = null
  #findings = ''
  /** Inspect is on for one click, which the chat has asked for. */
  #isPointing = false

  constructor(api: Api, project: Project, { workspace, output, inBox }: Settings) {
    this.api = api
    this.project = project
    this.editorPane = new EditorPane(project, this.editor, this.toasts)
    this.files = new FilesPane(project, () => this.focusEditor())
    this.panel = new Panel(api, (place) => this.jump(place))
    this.chat = inBox ? null : new Chat(this.layout.addChat(), api, this.toasts, {
      jump: (place) => this.jump(place),
      point: () => this.point(),
      sent: () => this.output?.framed.inspect(false),
    })
    this.output = inBox ? null : new OutputPane(api, output, this.toasts)
    const publish = button('Publish', () => this.publish(), { class: 'button primary' })
    const controls = [this.layout.chatToggle, ...(inBox ? [] : [publish]), this.layout.switcher]
    this.header = new Header(api, workspace, controls, {
      showFindings: () => this.panel.show('Findings'),
      showPalette: () => this.#showPalette(),
    })
    // In a box, whatever this page draws is time taken from the evals that run in it.
    const pace = inBox ? 1000 : 150
    this.#evalToasts = new Toasts('Evals', { side: 'left', most: 2, lifetime: 4000, pace })
    // A failure is the connection's, which has its own banner. A new connection tries again.
    this.#refresh = paced(pace, () => project.refresh().catch(() => {}))
  }

  start(): void {
    document.body.append(this.#evalToasts.element, this.toasts.element)
    this.files.tree.chosen.on(({ path, byKeyboard }) => this.open(path, byKeyboard))
    addEventListener('keydown', (event) => this.#onKey(event), true)
    const news = this.#listenToNews()
    if (this.output) {
      this.#listenToOutput(this.output, news)
      void this.toasts.attempt(() => this.editor.loadLanguages())
      this.api.expired.on(() => this.header.setConnection('expired'))
      // Edits in a folder that is not shared make no news.
      addEventListener('focus', this.#refresh)
      news.followWhileVisible()
    } else news.follow()
  }

  focusEditor(): void {
    this.layout.show('Code')
    this.editor.focus()
  }

  focusChat(): void {
    this.layout.show('Chat')
    this.chat?.focus()
  }

  point(): void {
    this.layout.show('Output')
    this.output?.framed.inspect(true)
    this.output?.framed.focus()
    this.#isPointing = true
  }

  publish(): Promise<void> {
    return this.toasts.attempt(async () => {
      const live = await this.api.call('live', {})
      if (document.querySelector('dialog[open]')) return
      const { api, toasts, project } = this
      const jump = (place: Place) => this.jump(place)
      new PublishDialog(live, { api, toasts, jump, unsaved: project.edited.size }).show()
    })
  }

  open(path: string, takesFocus = true): Promise<void> {
    return this.toasts.attempt(async () => {
      const buffer = await this.project.open(path)
      this.layout.show('Code')
      if (buffer && takesFocus) this.editor.focus()
    })
  }

  jump({ file, line, column }: Place): Promise<void> {
    return this.toasts.attempt(async () => {
      const buffer = await this.project.open(file)
      this.layout.show('Code')
      if (buffer) this.editor.select(buffer.locator()(line, column))
    })
  }

  #listenToNews(): News {
    const news = new News(this.api)
    news.state.on((state) => this.#setState(state))
    news.console.on((batch) => this.panel.agent.hear(batch))
    news.log.on((batch) => this.panel.addLog(batch))
    news.turns.on((batch) => {
      this.chat?.hear(batch)
      // A product's own agent edits the folder, which makes no news unless it is shared.
      if (batch.items.some(({ state }) => state !== 'working')) this.#refresh()
    })
    news.evals.on((one) => this.#announce(one))
    news.connection.on((connection) => {
      this.header.setConnection(connection)
      this.#revision = null
    })
    return news
  }

  #listenToOutput({ framed }: OutputPane, news: News): void {
    news.connection.on((connection) => {
      if (connection === 'live') void this.toasts.attempt(() => framed.start())
    })
    framed.started.on(() => this.panel.clearConsole())
    framed.logged.on((entries) => this.panel.addEntries(entries))
    let latest: Pointed
    const take = paced(100, () => this.toasts.attempt(() => this.#takePointed(latest)))
    framed.inspected.on((pointed) => {
      latest = pointed
      take()
    })
    framed.inspectingChanged.on(() => (this.#isPointing = false))
  }

  async #takePointed(pointed: Pointed): Promise<void> {
    const attached = this.chat?.composer.canSend && this.chat.composer.attach(pointed)
    if (this.#isPointing) {
      this.output?.framed.inspect(false)
      this.focusChat()
    } else await this.#selectTag(pointed.place)
    await attached
  }

  async #selectTag({ file, from, to }: Tag): Promise<void> {
    const range = (await this.project.open(file))?.rangeOfOffsets(from, to + 1)
    if (!range) return
    this.layout.show('Code')
    this.editor.select(range.from, range.to)
  }

  #setState(state: State): void {
    this.header.setState(state)
    if (state.revision !== this.#revision) this.#refresh()
    this.#revision = state.revision

    const { findings } = state.build
    const written = JSON.stringify(findings)
    if (written === this.#findings) return
    this.#findings = written
    for (const part of [this.panel, this.files, this.editor]) part.setFindings(findings)
  }

  #announce({ channel, state, text }: EvalNews): void {
    this.#evalToasts.show({
      heading: `${channel === 'io' ? 'Playground' : 'Output'} eval ${state}`,
      text,
      tone: state === 'taken' ? undefined : state === 'answered' ? 'good' : 'warning',
    })
  }

  #showPalette(): void {
    if (document.querySelector('dialog[open]')) return
    const files = this.project.paths.map((path) => ({ label: path, run: () => this.open(path) }))
    showPalette(files, commandsOf(this), (choice) => void this.toasts.attempt(choice.run))
  }

  #onKey(event: KeyboardEvent): void {
    const isChord = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey
    // On a keyboard with another alphabet, only the key's place tells which letter it is.
    const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code?.slice(3)
    if (event.key === 'F1' || (isChord && letter === 'K')) this.#showPalette()
    else if (isChord && letter === 'S') void this.editorPane.save()
    else return
    event.preventDefault()
    event.stopPropagation()
  }
}

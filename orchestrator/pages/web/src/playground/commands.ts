import { shortcut } from '../shared/words.ts'
import type { Chat } from './chat/chat.ts'
import type { OutputPane } from './output/pane.ts'
import { FILL, PRESETS } from './output/viewport.ts'
import type { Choice } from './palette.ts'
import { TAB_NAMES } from './panel/panel.ts'
import type { Workbench } from './workbench.ts'

const TONES = { Success: 'good', Busy: 'warning', Failure: 'error' } as const

/** Those that make sense now. */
export function commandsOf(bench: Workbench): Choice[] {
  const { project, files, panel, layout, output, chat } = bench

  function focusFiles(): void {
    layout.show('Files')
    files.tree.element.focus()
  }

  function evaluate(): void {
    panel.show('Agent')
    panel.agent.prompt.focus()
  }

  function takePicture(): Promise<void> {
    panel.show('Agent')
    return panel.agent.takePicture()
  }

  return [
    { label: 'File: New…', run: () => files.create() },
    ...(project.path === null ? [] : fileCommands(bench)),
    ...(project.buffer ? editorCommands(bench) : []),
    ...(output ? outputCommands(bench, output) : []),
    ...(chat ? chatCommands(bench, chat) : []),
    { label: 'Go to: Files', run: focusFiles },
    ...TAB_NAMES.map((name) => ({ label: `Go to: ${name}`, run: () => panel.focus(name) })),
    { label: 'Panel: Show or Hide', run: () => panel.toggle() },
    { label: 'Agent: Evaluate…', run: evaluate },
    { label: 'Agent: Take a Picture', run: takePicture },
    ...(output ? [{ label: 'Workspace: Publish…', run: () => bench.publish() }] : []),
    { label: 'Workspace: Rename…', run: () => bench.header.rename() },
    { label: 'Diagnostics: Test Playground and Output File Evals', run: () => diagnose(bench) },
  ]
}

function fileCommands({ project, files, editorPane }: Workbench): Choice[] {
  return [
    { label: 'File: Save', keys: shortcut('S'), run: () => editorPane.save() },
    { label: 'File: Save All', run: () => project.saveAll() },
    { label: 'File: Rename…', run: () => files.rename(project.path) },
    { label: 'File: Delete…', run: () => files.remove(project.path) },
  ]
}

function editorCommands(bench: Workbench): Choice[] {
  const { editor, project } = bench
  const inEditor = (action: () => unknown) => () => {
    bench.focusEditor()
    return action()
  }
  const revert = () => project.buffer?.saved && project.revert(project.buffer)
  return [
    { label: 'File: Revert to Saved', run: inEditor(revert) },
    { label: 'Editor: Find and Replace', keys: shortcut('F'), run: inEditor(() => editor.find()) },
    { label: 'Editor: Wrap Long Lines', run: () => editor.toggleWrapping() },
    { label: 'Go to: Line…', run: inEditor(() => editor.goToLine()) },
    { label: 'Go to: Editor', run: () => bench.focusEditor() },
  ]
}

function outputCommands({ layout }: Workbench, output: OutputPane): Choice[] {
  const { framed, viewport, address } = output
  const inOutput = (label: string, action: () => unknown) => ({
    label,
    run() {
      layout.show('Output')
      return action()
    },
  })
  return [
    inOutput('Output: Reload', () => framed.reload()),
    inOutput('Output: Inspect', () => framed.inspect()),
    inOutput('Output: Open in a New Tab', () => output.openInTab()),
    ...[FILL, ...PRESETS.keys()].map((preset) =>
      inOutput(`Viewport: ${preset}`, () => viewport.choose(preset))
    ),
    inOutput('Go to: Output', () => framed.focus()),
    inOutput('Go to: Address', () => {
      address.focus()
      address.select()
    }),
  ]
}

function chatCommands(bench: Workbench, chat: Chat): Choice[] {
  const point = { label: 'Chat: Point at Something', run: () => bench.point() }
  const stop = { label: 'Chat: Stop the Turn', run: () => chat.stop() }
  return [
    { label: 'Go to: Chat', run: () => bench.focusChat() },
    ...(chat.composer.canSend ? [point] : []),
    ...(chat.isWorking ? [stop] : []),
  ]
}

async function diagnose({ api, toasts }: Workbench): Promise<void> {
  for (const { status, line } of await api.call('diagnose', {})) {
    toasts.show({ tone: TONES[status], text: line })
  }
}

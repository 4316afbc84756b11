import '../shared/base.css'
import '../shared/widgets.css'
import './page.css'
import './editor/editor.css'
import './panel/panel.css'
import './chat/chat.css'
import './publish/publish.css'
import { claimToken, readSettings } from '../shared/arrival.ts'
import { Client, isRefusal, NOT_ALLOWED } from '../shared/calls.ts'
import { Shelf } from '../shared/shelf.ts'
import type { Api, Settings } from './api.ts'
import { Project } from './editor/project.ts'
import { installGlobals } from './globals/install.ts'
import { showViewer } from './viewer.ts'
import { Workbench } from './workbench.ts'

const BASE = '/_t/playground'

/** Waits for nothing, so that the first eval finds the globals. */
function startInBox(settings: Settings): void {
  const api: Api = new Client(BASE, settings.token ?? '')
  const project = new Project(api)
  installGlobals(api, project, settings.openFile)
  new Workbench(api, project, settings).start()
}

async function startForPerson(settings: Settings): Promise<void> {
  const token = claimToken(settings.token, new Shelf('sessionStorage', 'session'))
  if (token === null) return showViewer(settings, false)
  const api: Api = new Client(BASE, token)
  const answer = await api.call('state', {}).catch((error: unknown) => error)
  if (isRefusal(answer, NOT_ALLOWED)) return showViewer(settings, true)
  new Workbench(api, new Project(api), settings).start()
}

const given = readSettings<Settings>()
if (given.inBox) startInBox(given)
else void startForPerson(given)

/** The project as a whole, and its screens. */
import { declaration } from './declared.ts'

export interface Project {
  readonly kind: 'project'
}

/** The default export of tent.ts. */
export function project(options?: {
  name?: string
  /** Tables, as `'notes'`, and columns, as `'notes.body'`, whose data is to be set aside. */
  removed?: readonly string[]
}): Project {
  return declaration('project', undefined, options)
}

export interface Screen {
  readonly kind: 'screen'
  readonly name: string
}

/** Names a page's route, such as `/notes/:id`, and its source file. */
export function screen(name: string, options: { path: string; file: string }): Screen {
  return declaration('screen', name, options)
}

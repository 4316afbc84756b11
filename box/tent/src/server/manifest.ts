/** What a build tells a room about a server. The room loads the project's own files by it. */
import type { Mode } from '../command.ts'
import type { Launch } from './scripts.ts'

export const MANIFEST_FILE = '.tent/server.json'

export interface ServerModule {
  format: 'module' | 'commonjs'
  /** Runs in place of the file, where Node could not run that as it is. */
  code?: string
  /** The project's file that each specifier means. */
  imports: Record<string, string>
}

/** Stored bundles may lack all but `mode` and `modules`. */
export interface Manifest extends Partial<Omit<Launch, 'file'>> {
  mode: Mode
  modules: Record<string, ServerModule>
  /** Whether it looks as if it writes files, and so needs a copy of them. */
  writes?: boolean
  /** The file that exports the project's definitions, if it has any. */
  definitions?: string
}

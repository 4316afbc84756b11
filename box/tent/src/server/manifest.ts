/** What a build tells a room about a server. The room loads the project's own files by it. */
import type { Mode } from '../command.ts'

export const MANIFEST_FILE = '.tent/server.json'

export interface ServerModule {
  format: 'module' | 'commonjs'
  /** Runs in place of the file, where Node could not run that as it is. */
  code?: string
  /** The project's file that each specifier means. */
  imports: Record<string, string>
}

export interface Manifest {
  mode: Mode
  modules: Record<string, ServerModule>
}

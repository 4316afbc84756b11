/** What the program that loads a project lends to the `tent` module. */
import type { IncomingMessage } from 'node:http'
import type { Declaration } from './declared.ts'

export const host: {
  /** A room's. */
  envOf?: (request: Request | IncomingMessage) => unknown
  /** A build's, which wants to know where each was made, and which are not exported. */
  onDeclare?: (declaration: Declaration) => void
} = {}

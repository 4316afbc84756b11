// What the orchestrator says of turns. All of its text is only ever shown as text.
import type { Finding } from '../../shared/shapes.ts'
import type { Pointed } from '../output/messages.ts'

/** By unit, such as `tokensIn`. */
export type Amounts = Record<string, number>

export interface Turn {
  id: string
  /** Null if a product brackets the turn. */
  agent: string | null
  message: string
  caller: string | null
  state: 'working' | 'done' | 'stopped' | 'undone'
  stopped: 'budget' | 'rounds' | 'refused' | 'person' | 'error' | null
  error: { code: string; message: string; fix: string } | null
  rounds: number
  used: Amounts
  budget: Amounts
  /** How many files. */
  changed: number
  answer: string | null
  started: string
}

export interface Step {
  round: number
  kind: 'model' | 'tool' | 'step' | 'check'
  name: string
  /** A tool's arguments, or the text that a model gave in their place. */
  input: Record<string, string | boolean | null> | string | boolean | null
  text: string
  findings: Finding[]
  failed: boolean
  done: boolean
}

export interface FileChange {
  path: string
  change: 'added' | 'changed' | 'removed'
}

export interface FileDiff extends FileChange {
  /** Null if the file is not text, or too large. */
  patch: string | null
}

export interface Undone {
  changes: FileChange[]
  data: 'back' | 'kept'
  /** What cannot be undone, in sentences. */
  kept: string[]
}

export interface Foreseen extends Undone {
  turns: string[]
  can_go_back: boolean
  /** How often the data was changed outside the turns. */
  hands: number
}

export interface Ask {
  agent: string
  message: string
  at: Pointed | null
}

/** What a build asks of the program that runs a tent.ts, and what that answers. */
import type { Finding, Place } from '../findings/finding.ts'
import type { Manifest } from '../server/manifest.ts'

export const DEFINITIONS_FILE = 'tent.ts'

/** A part of a call's arguments: from the call, each step is an argument's index, or a key. */
export interface Spot {
  call: Place
  steps: (string | number)[]
}

export interface Mistake extends Omit<Finding, 'where'> {
  spot: Spot
}

/** For each kind, the name of the export that holds each declared name. */
export type Names = Record<'Tables' | 'Services' | 'Functions', [name: string, exported: string][]>

export interface Question {
  root: string
  manifest: Manifest
  /** The file to write the `Evaluation` to. */
  answer: string
}

export interface Evaluation {
  /** Missing if tent.ts did not run to its end. */
  loaded?: {
    /** As description.json has it. It is sound only if no mistake is an error. */
    description: object
    names: Names
  }
  mistakes: Mistake[]
  screenFiles: { file: string; spot: Spot }[]
  /** The project's files and folders that it loaded or looked at. */
  read: string[]
}

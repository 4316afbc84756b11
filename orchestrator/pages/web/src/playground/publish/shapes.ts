import type { Finding } from '../../shared/shapes.ts'

export interface Release {
  number: number
  version: string
  time: string
  message: string | null
  is_live: boolean
}

export interface Live {
  workspace: string
  url: string
  /** Null unless it is published. */
  release: Release | null
  can_go_back: boolean
  may_publish: boolean
}

export interface Effect {
  name: string
  needs_accepting: boolean
  words: string
}

export interface Published {
  version: string
  previous: string | null
  url: string
  impact: Effect[]
  findings: Finding[]
}

/** A browser box may give only the message. */
export interface Order {
  message?: string
  dry_run?: boolean
  back?: boolean
  accept_impact?: boolean
  /** The version of the dry run whose impact the person has seen. */
  expect?: string
}

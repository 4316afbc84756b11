import type { Client } from '../shared/calls.ts'
import type { Finding, LogLine } from '../shared/shapes.ts'

export interface Workspace {
  id: string
  title: string
  url: string
  state: 'building' | 'awake' | 'asleep'
  version: string | null
  findings: Finding[]
  shared: boolean
  owner: string | null
  /** The id of the turn that is working in it. */
  turn: string | null
  live_url: string
  /** Null unless it is published. */
  live_version: string | null
}

export interface Box {
  id: string
  /** Null for a warm one. */
  workspace: string | null
  side: 'test' | 'live'
  kind: string
  state: string
  memory: number | null
  memory_limit: number | null
}

export interface Overview {
  workspaces: Workspace[]
  boxes: Box[]
}

type About<Value> = { body: { id: string }; value: Value }

export type Api = Client<{
  overview: { body: object; value: Overview }
  logs: About<LogLine[]>
  sleep: About<null>
  wake: About<null>
  rm: About<null>
  playground: About<string>
}>

export function errorsOf({ findings }: Workspace): Finding[] {
  return findings.filter(({ level }) => level === 'error')
}

export function memoryOf(boxes: Box[]): number {
  return boxes.reduce((sum, { memory }) => sum + (memory ?? 0), 0)
}

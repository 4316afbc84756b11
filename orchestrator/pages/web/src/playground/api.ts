import type { Client } from '../shared/calls.ts'
import type { Finding } from '../shared/shapes.ts'
import type { Ask, FileDiff, Foreseen, Step, Undone } from './chat/shapes.ts'
import type { Live, Order, Published } from './publish/shapes.ts'

export const NOT_TEXT = 'T0002'
export const TOO_LARGE = 'T0003'
export const NO_WORKSPACE = 'T0017'
export const CHANGED_MEANWHILE = 'T0025'
/** The tables cannot take the shape that the files give them without harm to their data. */
export const DATA_IN_THE_WAY = ['T2003', 'T2004', 'T2005']

export interface Settings {
  workspace: string
  /** The output's origin. */
  output: string
  inBox: boolean
  token: string | null
  /** In a box, the file that evals had open in an earlier one. */
  openFile: OpenFile | null
}

export interface OpenFile {
  path: string
  /** Of the text that an eval last saw, or null if it found the file missing. */
  hash: string | null
}

export interface Build {
  state: 'building' | 'succeeded' | 'failed'
  version: string | null
  findings: Finding[]
}

export interface State {
  title: string
  shared: boolean
  /** Changes whenever files may have. */
  revision: number
  build: Build
}

/** A file exactly as it is saved, with its BOM and its line endings. */
export interface Saved {
  text: string
  hash: string
}

export interface Result {
  text: string
  failed: boolean
}

export type Action =
  | { action: 'goTo'; url: string }
  | { action: 'reload' }
  | { action: 'click'; selector: string }
  | { action: 'fill'; selector: string; text: string }
  | { action: 'press'; key: string; selector?: string }

interface View {
  viewport: [number, number]
  zoom: number
}

type Call<Value, Body = object> = { body: Body; value: Value }
/** `expect` is the hash that the file must have, or null if it must not exist. */
type Write = { path: string; text: string | null; expect?: string | null }

export type Api = Client<{
  state: Call<State>
  files: Call<string[]>
  read: Call<Saved, { path: string }>
  write: Call<{ hash: string | null }, Write>
  retitle: Call<null, { title: string }>
  diagnose: Call<{ status: 'Success' | 'Failure' | 'Busy'; line: string }[]>
  frame: Call<{ url: string; inspect: string }>
  eval: Call<Result, { source: string }>
  shot: Call<{ png: string | null }>
  act: Call<Result, Action>
  url: Call<string>
  as: Call<Result, { user: string | null; roles: string[] }>
  view: Call<View, Partial<View>>
  keepOpen: Call<null, OpenFile>
  live: Call<Live>
  publish: Call<Published, Order>
  send: Call<null, Ask>
  stop: Call<null>
  steps: Call<Step[], { turn: string; start: number }>
  diff: Call<{ files: FileDiff[]; more: number }, { turn: string }>
  foresee: Call<Foreseen, { turn: string }>
  undo: Call<Undone, { turn: string; data: 'back' | null }>
}>

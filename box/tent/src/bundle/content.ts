/** Bytes, known by their hash. */
import { hash } from 'node:crypto'
import fs from 'node:fs'

export interface Content {
  hash: string
  read(): Buffer
}

export function contentOf(data: string | Buffer): Content {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data
  return { hash: hash('sha256', bytes), read: () => bytes }
}

/** The bytes stay on disk, so that a project's videos do not fill the worker's memory. */
export function contentOfFile(file: string): Content {
  return { hash: hash('sha256', fs.readFileSync(file)), read: () => fs.readFileSync(file) }
}

/** Remembers what was worked out from a content, for as long as that content is in use. */
export class PerContent<Value> {
  readonly #known = new WeakMap<Content, Value>()

  get(content: Content, workOut: (text: string) => Value): Value {
    if (!this.#known.has(content)) this.#known.set(content, workOut(content.read().toString()))
    return this.#known.get(content) as Value
  }
}

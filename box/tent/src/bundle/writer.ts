/** Writes bundles, in the format of docs/protocols.md. */
import fs from 'node:fs'
import path from 'node:path'
import type { Mode } from '../command.ts'
import { type Content, contentOf } from './content.ts'

const DESCRIPTION = 'description.json'

export interface BrowserFile {
  content: Content
  type: string
}

export interface ServerFiles {
  /** Null if a room only runs the definitions' functions. */
  entry: string | null
  files: Map<string, Content>
}

export interface Bundle {
  mode: Mode
  browser: Map<string, BrowserFile>
  server: ServerFiles | null
  definitions: object | undefined
}

/** Keeps the last bundle's contents in `folder`, so that an unchanged one costs a hard link. */
export class BundleWriter {
  #kept = new Set<string>()

  constructor(private readonly folder: string) {
    fs.mkdirSync(folder, { recursive: true })
  }

  /** Returns the version. */
  write(out: string, { mode, browser, server, definitions }: Bundle): string {
    const contents = [...browser.values()].map(({ content }) => content)
    this.#keepOnly([...contents, ...(server?.files.values() ?? [])])
    clear(out)
    for (const hash of this.#kept)
      linkOrCopy(path.join(this.folder, hash), path.join(out, 'files', hash))

    const description = contentOf(
      JSON.stringify({
        format: definitions ? 2 : 1,
        mode,
        browser: sortedObject(browser, ({ content, type }) => ({ hash: content.hash, type })),
        server: server && {
          entry: server.entry,
          files: sortedObject(server.files, ({ hash }) => hash),
        },
        definitions,
      }),
    )
    fs.writeFileSync(path.join(out, DESCRIPTION), description.read())
    return description.hash.slice(0, 16)
  }

  #keepOnly(contents: Content[]): void {
    const wanted = new Map(contents.map((content) => [content.hash, content]))
    for (const hash of this.#kept) if (!wanted.has(hash)) fs.rmSync(path.join(this.folder, hash))
    for (const [hash, content] of wanted) {
      if (!this.#kept.has(hash)) fs.writeFileSync(path.join(this.folder, hash), content.read())
    }
    this.#kept = new Set(wanted.keys())
  }
}

/** An earlier bundle makes way. Anything else may be somebody's work. */
function clear(out: string): void {
  fs.mkdirSync(out, { recursive: true })
  const names = fs.readdirSync(out).toSorted()
  if (names.length > 0 && names.join() !== `${DESCRIPTION},files`) {
    throw new Error(`${out} holds files that are not a bundle. Give --out a new or empty folder.`)
  }
  for (const name of names) fs.rmSync(path.join(out, name), { recursive: true })
  fs.mkdirSync(path.join(out, 'files'))
}

function linkOrCopy(from: string, to: string): void {
  try {
    fs.linkSync(from, to)
  } catch {
    fs.copyFileSync(from, to) // Another file system, or one without hard links.
  }
}

function sortedObject<Value>(map: Map<string, Value>, describe: (value: Value) => unknown): object {
  const entries = [...map].toSorted(([a], [b]) => (a < b ? -1 : 1))
  return Object.fromEntries(entries.map(([key, value]) => [key, describe(value)]))
}

/** A writable copy of the project, because tools write beside their sources. */
import fs from 'node:fs'
import path from 'node:path'
import { type Content, contentOfFile } from '../bundle/content.ts'
import { Fence, IMAGE_FOLDER, isIn } from '../fence.ts'
import type { Finding } from '../findings/finding.ts'
import type { Source } from '../marks/mark.ts'
import { asUtf8, startsWithBom } from './encoding.ts'
import { linkPackages } from './packages.ts'

/** What the orchestrator tells a build. It is no part of the project. */
export const OUR_FOLDER = '.tentbox'
const IGNORED_FOLDERS = new Set(['node_modules', '.git', OUR_FOLDER])

export interface Changes {
  added: string[]
  edited: string[]
  removed: string[]
}

/** Files are named by their paths within the project. */
export class Mirror {
  readonly root: string
  /** Where the project's own packages are, if it has any. */
  readonly packages: string
  readonly fence: Fence
  /** The project's own files, sorted. What tools have written beside them is not listed. */
  files: string[] = []
  readonly #copied = new Map<string, { stamp: string; lostBom: boolean; finding?: Finding }>()
  readonly #contents = new Map<string, { stamp: string; content: Content }>()
  #linked = false

  constructor(
    readonly project: string,
    root: string,
  ) {
    fs.mkdirSync(root, { recursive: true })
    this.root = fs.realpathSync(root)
    this.packages = path.join(fs.realpathSync(project), 'node_modules')
    this.fence = new Fence(this.root, path.dirname(this.packages))
  }

  get findings(): Finding[] {
    return [...this.#copied.values()].flatMap(({ finding }) => finding ?? [])
  }

  update(): Changes {
    // No sooner: a warm box starts before its project and its packages are there.
    if (!this.#linked) linkPackages(this)
    this.#linked = true
    const before = this.files
    this.files = listFiles(this.project)
    const present = new Set(this.files)
    const changes: Changes = {
      added: [],
      edited: [],
      removed: before.filter((file) => !present.has(file)),
    }
    for (const file of changes.removed) this.#remove(file)
    for (const file of this.files) {
      const stamp = stampOf(path.join(this.project, file))
      const known = this.#copied.get(file)
      if (known?.stamp === stamp) continue
      this.#copy(file, stamp)
      changes[known ? 'edited' : 'added'].push(file)
    }
    return changes
  }

  has(file: string): boolean {
    return this.#copied.has(file)
  }

  pathOf(file: string): string {
    return path.join(this.root, file)
  }

  /** The inverse of `pathOf`. A package's file is named by way of the link to its package. */
  nameOf(absolute: string): string {
    const isInstalled = isIn(this.packages, absolute)
    return path.relative(isInstalled ? path.dirname(this.packages) : this.root, absolute)
  }

  isInPackage(absolute: string): boolean {
    const homes = [this.packages, path.join(IMAGE_FOLDER, 'node_modules')]
    return homes.some((home) => isIn(home, absolute))
  }

  /** The project's file that a tool means by a path or a module's id, if it is one. */
  fileOf(id: string | undefined): string | undefined {
    if (typeof id !== 'string') return undefined
    const file = path.relative(this.root, path.resolve(this.root, id.replace(/^\0|\?.*$/g, '')))
    return this.has(file) ? file : undefined
  }

  /** The same object for as long as the file is unchanged. */
  content(file: string): Content {
    const stamp = stampOf(this.pathOf(file))
    let known = this.#contents.get(file)
    if (known?.stamp !== stamp) {
      known = { stamp, content: contentOfFile(this.pathOf(file)) }
      this.#contents.set(file, known)
    }
    return known.content
  }

  text(file: string): string {
    return fs.readFileSync(this.pathOf(file), 'utf8')
  }

  source(file: string): Source {
    return { file, text: this.text(file), skipped: this.#copied.get(file)?.lostBom ? 1 : 0 }
  }

  #copy(file: string, stamp: string): void {
    const saved = fs.readFileSync(path.join(this.project, file))
    const { bytes, finding } = asUtf8(file, saved)
    const lostBom = startsWithBom(saved) && bytes !== saved
    fs.mkdirSync(path.dirname(this.pathOf(file)), { recursive: true })
    fs.writeFileSync(this.pathOf(file), bytes)
    this.#copied.set(file, { stamp, lostBom, finding })
    this.#contents.delete(file)
  }

  #remove(file: string): void {
    fs.rmSync(this.pathOf(file), { force: true })
    this.#copied.delete(file)
    this.#contents.delete(file)
    // An empty folder would stand in the way of a file of its name.
    for (let folder = path.dirname(file); folder !== '.'; folder = path.dirname(folder)) {
      if (fs.readdirSync(this.pathOf(folder)).length > 0) break
      fs.rmdirSync(this.pathOf(folder))
    }
  }
}

/** The regular files under a folder, sorted. Links are not followed. */
export function listFiles(folder: string): string[] {
  const walk = (inner: string): string[] =>
    fs.readdirSync(path.join(folder, inner), { withFileTypes: true }).flatMap((entry) => {
      if (IGNORED_FOLDERS.has(entry.name)) return []
      const name = path.join(inner, entry.name)
      if (entry.isDirectory()) return walk(name)
      return entry.isFile() ? [name] : []
    })
  return walk('').toSorted()
}

function stampOf(file: string): string {
  const { ino, size, mtimeNs } = fs.statSync(file, { bigint: true })
  return `${ino} ${size} ${mtimeNs}`
}

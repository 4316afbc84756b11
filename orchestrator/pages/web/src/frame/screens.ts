/** The screens that a project's definitions declare, and which of them an address shows. */
import type { Ask } from './own-origin.ts'
import { decoded } from './page.ts'

interface Screen {
  name: string
  parts: string[]
}

export class Screens {
  /** The most specific first. */
  #declared: Promise<Screen[]> = Promise.resolve([])

  constructor(private readonly ask: Ask) {}

  load(): void {
    const earlier = this.#declared
    this.#declared = this.#fetch().catch(() => earlier)
  }

  /** A route may be in the hash, as in `/#/notes/1`. Any other hash is a spot on the same screen. */
  async nameAt({ pathname, hash }: Location): Promise<string | undefined> {
    const screens = await this.#declared
    const route = partsOf(`${pathname}${hash.replace(/\?.*/, '')}`)
    const found =
      screens.find(({ parts }) => parts.includes('#') && matches(parts, route)) ??
      screens.find(({ parts }) => matches(parts, partsOf(pathname)))
    return found?.name
  }

  async #fetch(): Promise<Screen[]> {
    const headers = { Accept: 'application/json' }
    const { value } = JSON.parse(await this.ask('/_t/screens', { headers, cache: 'no-store' }))
    return Object.entries<{ path: string }>(value)
      .map(([name, { path }]) => ({ name, parts: partsOf(path) }))
      .toSorted((a, b) => (vagueness(a) < vagueness(b) ? -1 : Number(vagueness(a) > vagueness(b))))
  }
}

/** `/a`, `/a/`, `/a.html` and `/a/index.html` lead to the same page. */
function partsOf(path: string): string[] {
  const plain = path.replace(/(?:\/index)?\.html(?=#|$)/, '').replace('#', '/#/')
  return plain.split('/').filter(Boolean).map(decoded)
}

function matches(pattern: string[], parts: string[]): boolean {
  const takesRest = pattern.at(-1) === '*'
  const fixed = takesRest ? pattern.slice(0, -1) : pattern
  if (takesRest ? parts.length < fixed.length : parts.length !== fixed.length) return false
  return fixed.every((part, index) => part.startsWith(':') || part === parts[index])
}

/** Sorts part by part from the left: a path's end, then a word, then `:name`, then `*`. */
function vagueness({ parts }: Screen): string {
  return parts.map((part) => (part === '*' ? 2 : Number(part.startsWith(':')))).join('')
}

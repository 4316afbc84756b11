/** Marks the DOM's tags in JSX, before any other plugin has moved them. */
import { type ESTree, parseSync } from 'rolldown/utils'
import type { Plugin } from 'vite'
import { holdsJsx } from '../findings/syntax.ts'
import type { Mirror } from '../project/mirror.ts'
import { jsxMayBeAnywhere } from '../project/vite.ts'
import { isDomName, OTHER_RENDERER, SHARED_NAMES } from './dom-names.ts'
import { insert, type Insertion, marker, type Source } from './mark.ts'
import { mappingsAround } from './mappings.ts'

export class JsxMarks {
  readonly #marked = new Set<string>()
  readonly #suspended = new Set<string>()

  constructor(private readonly mirror: Mirror) {}

  plugin(): Plugin {
    let anywhere = false
    return {
      name: 'tent:marks',
      enforce: 'pre',
      configResolved: (config) => void (anywhere = jsxMayBeAnywhere(config)),
      transform: { order: 'pre', handler: (code, id) => this.#mark(code, id, anywhere) },
    }
  }

  /** What fails with marks is tried without, so that marks neither cause an error nor move one. */
  async orWithout<Made>(file: string | undefined, compile: () => Promise<Made>): Promise<Made> {
    try {
      return await compile()
    } catch (error) {
      if (!file || !this.#marked.has(file)) throw error
      this.#suspended.add(file)
      return await compile().finally(() => this.#suspended.delete(file))
    }
  }

  #mark(code: string, id: string, anywhere: boolean) {
    const file = this.mirror.fileOf(id)
    if (!file || this.#suspended.has(file)) return null
    if (!/\.[jt]sx$/.test(file) && !(anywhere && holdsJsx(file, code))) return null
    const source = this.mirror.source(file)
    const marks = code === source.text ? jsxMarks(source) : []
    if (marks.length === 0) return null
    this.#marked.add(file)
    const map = { version: 3, sources: [''], names: [], mappings: mappingsAround(code, marks) }
    return { code: insert(code, marks), map }
  }
}

export function jsxMarks(source: Source): Insertion[] {
  const lang = /\.tsx?$/.test(source.file) ? 'tsx' : 'jsx'
  const parsed = parseSync(source.file, source.text, { lang })
  if (parsed.errors.length > 0) return []
  const hosts = hostElements(parsed.program)
  const hasOtherRenderer =
    hosts.some(({ name }) => !isDomName(name)) ||
    parsed.program.body.some(
      (node) => node.type === 'ImportDeclaration' && OTHER_RENDERER.test(node.source.value),
    )
  const isDom = ({ name, parent }: Host): boolean =>
    hasOtherRenderer && SHARED_NAMES.has(name) ? Boolean(parent && isDom(parent)) : isDomName(name)

  const markOf = marker(source)
  return hosts.filter(isDom).map(({ element: { start, end, openingElement } }) => {
    // Last, so that no spread brings another tag's mark.
    const { attributes, typeArguments, name } = openingElement
    return { at: (attributes.at(-1) ?? typeArguments ?? name).end, text: markOf(start, end) }
  })
}

interface Host {
  name: string
  element: ESTree.JSXElement
  /** The element around it, unless that is a component. */
  parent: Host | undefined
}

function hostElements(program: ESTree.Program): Host[] {
  const hosts: Host[] = []
  const pending: [node: object, parent: Host | undefined][] = [[program, undefined]]
  for (const [node, around] of pending) {
    let parent = around
    if ('type' in node && node.type === 'JSXElement') {
      const element = node as ESTree.JSXElement
      const { name } = element.openingElement
      const isHost = name.type === 'JSXIdentifier' && /^[a-z]/.test(name.name)
      parent = isHost ? { name: name.name, element, parent } : undefined
      if (parent) hosts.push(parent)
    }
    for (const inner of Object.values(node)) {
      if (typeof inner === 'object' && inner) pending.push([inner, parent])
    }
  }
  return hosts
}

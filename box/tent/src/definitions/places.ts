/** Finds the very option that a mistake is about, from the call that it was given to. */
import { type ESTree, parseSync, Visitor } from 'rolldown/utils'
import { type Place, placeAt } from '../findings/finding.ts'
import type { Mirror } from '../project/mirror.ts'
import type { Spot } from './evaluation.ts'

interface Source {
  text: string
  lineStarts: number[]
  calls: ESTree.CallExpression[]
}

export class Places {
  readonly #sources = new Map<string, Source>()

  constructor(private readonly mirror: Mirror) {}

  /** As near as the source spells it out: an option that is computed has the place of what holds it. */
  of({ call, steps }: Spot): Place {
    if (steps.length === 0 || !this.mirror.has(call.file)) return call
    const { text, lineStarts, calls } = this.#source(call.file)
    const offset = (lineStarts[call.line - 1] ?? 0) + call.column - 1
    let node: ESTree.Node | undefined = calls.findLast(
      ({ callee }) => callee.start <= offset && offset <= callee.end,
    )
    let start: number | undefined
    for (const step of steps) {
      const inner: ESTree.Node | undefined = node && childOf(node, step)
      start = inner?.start ?? start
      node = inner?.type === 'Property' ? inner.value : inner
    }
    return start === undefined ? call : placeAt(call.file, text, start)
  }

  #source(file: string): Source {
    let source = this.#sources.get(file)
    if (!source) {
      const text = this.mirror.text(file)
      const breaks = [...text.matchAll(/\r\n|[\r\n\u2028\u2029]/g)]
      const calls: Source['calls'] = []
      new Visitor({ CallExpression: (call) => void calls.push(call) }).visit(
        parseSync(file, text).program,
      )
      source = {
        text,
        calls,
        lineStarts: [0, ...breaks.map((each) => each.index + each[0].length)],
      }
      this.#sources.set(file, source)
    }
    return source
  }
}

function childOf(node: ESTree.Node, step: string | number): ESTree.Node | undefined {
  switch (node.type) {
    case 'CallExpression':
      return typeof step === 'number' ? node.arguments[step] : undefined
    case 'ArrayExpression':
      return node.elements[Number(step)] ?? undefined
    case 'ObjectExpression':
      return node.properties.findLast((each) => each.type === 'Property' && keyOf(each) === step)
    case 'ParenthesizedExpression':
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
      return childOf(node.expression, step)
    default:
      return undefined
  }
}

function keyOf({
  key,
  computed,
}: Pick<ESTree.ObjectProperty, 'key' | 'computed'>): string | undefined {
  if (key.type === 'Literal') return String(key.value)
  return key.type === 'Identifier' && !computed ? key.name : undefined
}

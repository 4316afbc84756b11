/**
 * What the builders of the `tent` module make. They keep their arguments and judge nothing, so that
 * a build can report every mistake at once.
 */
import { host } from './host.ts'

export const FUNCTION_KINDS = ['query', 'change', 'action'] as const
export const SHAPE_KINDS = ['text', 'number', 'boolean', 'time', 'json'] as const

type FunctionKind = (typeof FUNCTION_KINDS)[number]
export type ShapeKind = (typeof SHAPE_KINDS)[number]
export type Kind = FunctionKind | ShapeKind | 'table' | 'service' | 'screen' | 'project'

export class Declaration {
  constructor(
    readonly kind: Kind,
    readonly name: unknown,
    readonly options: unknown,
  ) {}
}

/** `Typed` is how an author's type checker sees it. */
export function declaration<Typed>(kind: Kind, name: unknown, options: unknown): Typed {
  const made = new Declaration(kind, name, options)
  host.onDeclare?.(made)
  return made as Typed
}

export function isFunctionKind(kind: Kind): kind is FunctionKind {
  return FUNCTION_KINDS.some((each) => each === kind)
}

export interface Runnable {
  kind: FunctionKind
  run(context: never): unknown
}

/** By their declared names. `exports` are those of a tent.ts that a build has accepted. */
export function functionsAmong(exports: object): Map<string, Runnable> {
  const functions = new Map<string, Runnable>()
  for (const each of Object.values(exports)) {
    if (!(each instanceof Declaration) || !isFunctionKind(each.kind)) continue
    const options = each.options as Pick<Runnable, 'run'>
    functions.set(String(each.name), { kind: each.kind, run: (context) => options.run(context) })
  }
  return functions
}

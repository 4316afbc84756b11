/** A refusal, by the engine or by `refuse`. */
export class TentError extends Error {
  override readonly name = 'TentError'
  readonly code: string
  readonly fix: string

  constructor(code: string, message: string, fix: string) {
    super(message)
    this.code = code
    this.fix = fix
  }
}

/** Ends the function, and undoes a change's writes. The caller always sees `message`. */
export function refuse(message: string): never {
  throw new TentError('T0029', String(message), 'Do as the message says, and call again.')
}

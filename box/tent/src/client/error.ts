/** Why a call failed. docs/errors.md explains each code. */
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

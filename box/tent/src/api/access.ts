/** Who may call a function, or get at another's row. */

export interface Caller {
  id: string
  roles: string[]
}

type Audience = 'nobody' | 'anyone' | 'signedIn' | 'role'

export interface Access<To extends Audience = Audience> {
  readonly to: To
  readonly role?: string
}

/** The default. It refuses every caller, `tentbox call` too. */
export const nobody: Access<'nobody'> = Object.freeze({ to: 'nobody' })
export const anyone: Access<'anyone'> = Object.freeze({ to: 'anyone' })
export const signedIn: Access<'signedIn'> = Object.freeze({ to: 'signedIn' })

/** Signed-in callers who have this role. */
export function role(name: string): Access<'role'> {
  return Object.freeze({ to: 'role', role: name })
}

export type CallerUnder<Given extends Access> = Given['to'] extends 'signedIn' | 'role'
  ? Caller
  : Caller | null

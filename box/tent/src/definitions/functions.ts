/** Describes queries, changes and actions. */
import { type Access, role } from '../api/access.ts'
import { codes } from '../codes.ts'
import { isPlainObject, type Part, shown } from './part.ts'
import { byName, describeFields } from './shapes.ts'

/** What a caller's role can be: see `check_caller` in orchestrator/base/names.py. */
const ROLE = /^(?:[^\p{C}\p{Z}]| ){1,256}$/u
const CHOICES = `anyone, signedIn, role('name') or nobody, from "tent"`

export function describeFunction(part: Part, kind: string): object | undefined {
  const example = '{ access: anyone, run: ({ db }) => … }'
  if (!part.hasOptions(['access', 'input', 'run'], example)) return undefined
  const [access, input, run] = [part.at('access'), part.at('input'), part.at('run')]
  if (typeof run.value !== 'function')
    run.shouldBe('a function', 'Write what it does, as in run: ({ db, input }) => ….')
  if (!access.isGiven) {
    const predicate = 'has no "access", so nobody can call it'
    part.report(codes.noAccess, predicate, `Set "access" to ${CHOICES}.`, 'warning')
  }
  return {
    kind,
    access: describeAccess(access),
    input: input.isGiven ? byName(describeFields(input, 'input', part.subject)) : {},
  }
}

export function describeAccess(part: Part): Access | undefined {
  const { value } = part
  if (value === undefined) return { to: 'nobody' }
  if (value === role)
    return part.report(codes.badOption, 'is role, uncalled', "Write role('name').")
  const given = isPlainObject(value) ? value : {}
  const { to } = given
  if (to === 'nobody' || to === 'anyone' || to === 'signedIn') return { to }
  if (to !== 'role') {
    const fix = `Use ${CHOICES}${typeof value === 'string' ? ', without quotes' : ''}.`
    return part.shouldBe('a kind of access', fix)
  }
  if (typeof given.role === 'string' && ROLE.test(given.role)) return { to, role: given.role }
  const fix = 'Name one role, in 1 to 256 printable characters.'
  return part.report(codes.badOption, `has ${shown(given.role)} for its role`, fix)
}

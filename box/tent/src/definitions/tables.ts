/** Describes tables, and holds `was` and `removed` to what is declared. */
import { codes } from '../codes.ts'
import { describeAccess } from './functions.ts'
import { isPlainObject, NAME, type Part } from './part.ts'
import { byName, describeFields } from './shapes.ts'

const BUILT_IN_COLUMNS = ['id', 'createdAt', 'updatedAt']
const MAX_REMOVED = 1000

/** Each name in use, as `notes` or `notes.body`, and each that a `was` claims. */
export class TableNames {
  readonly #declared = new Set<string>()
  readonly #builtIn = new Set<string>()
  readonly #renames: { from: string; to: string; part: Part }[] = []

  /** `prefix` is empty for a table, and as in `notes.` for a column. */
  note(prefix: string, name: string, was?: Part): void {
    this.#declared.add(prefix + name)
    if (typeof was?.value === 'string')
      this.#renames.push({ from: prefix + was.value, to: prefix + name, part: was })
  }

  noteBuiltIn(name: string): void {
    this.#declared.add(name)
    this.#builtIn.add(name)
  }

  /** Comes after all tables. */
  describeRemoved(removed: Part | undefined): string[] {
    const renamed = this.#checkRenames()
    if (!removed?.isGiven) return []
    const fix = "Name tables and columns, as in ['oldTable', 'notes.oldColumn']."
    if (!Array.isArray(removed.value))
      return removed.shouldBe('a list', fix, codes.badRemoval) ?? []
    removed.atMost(
      MAX_REMOVED,
      removed.value.length,
      'names',
      'Take out those of earlier versions.',
    )

    const names = removed.value.slice(0, MAX_REMOVED)
    for (const [index, name] of names.entries()) {
      const entry = removed.at(index, 'an entry of "removed"')
      const parts = typeof name === 'string' ? name.split('.') : []
      if (![1, 2].includes(parts.length) || !parts.every((each) => NAME.test(each))) {
        entry.shouldBe("a table's or a column's name", fix, codes.badRemoval)
      } else if (this.#builtIn.has(name)) {
        entry.report(codes.badRemoval, `names ${name}, a built-in column`, 'Take it out.')
      } else if (this.#declared.has(name)) {
        const predicate = `names ${name}, which is still declared, so it has no effect yet`
        const either =
          'It takes effect once the declaration goes, by an edit, an undo or "back".' +
          ' If that is not meant, take it out of "removed".'
        entry.report(codes.badRemoval, predicate, either, 'warning')
      } else if (renamed.has(name)) {
        const either = 'To keep its data under the new name, take it out of "removed".'
        entry.report(codes.badRemoval, `names ${name}, which a "was" names too`, either, 'warning')
      }
    }
    return names
  }

  #checkRenames(): Set<string> {
    const renamed = new Set<string>()
    // One that names something still declared is fine: that is then a new one, under the old name.
    for (const { from, to, part } of this.#renames) {
      if (from === to || this.#builtIn.has(from)) {
        const predicate = from === to ? 'is the name that it has now' : 'names a built-in column'
        part.report(
          codes.badRemoval,
          predicate,
          'Give the name that it had before, or take it out.',
        )
      } else if (renamed.has(from)) {
        const fix = 'Keep "was" on the one that is to have the data.'
        part.report(codes.badRemoval, `names ${from}, which another "was" names too`, fix)
      }
      renamed.add(from)
    }
    return renamed
  }
}

export function describeTable(part: Part, name: string, names: TableNames): object | undefined {
  if (!part.hasOptions(['columns', 'owned', 'was'], '{ columns: { body: text() } }'))
    return undefined
  const was = part.at('was')
  const owned = describeOwned(part.at('owned'))
  const builtIn = owned ? [...BUILT_IN_COLUMNS, 'owner'] : BUILT_IN_COLUMNS
  const columns = describeFields(part.at('columns'), 'column', part.subject)

  names.note('', name, was)
  for (const column of builtIn) names.noteBuiltIn(`${name}.${column}`)
  for (const column of columns) {
    names.note(`${name}.`, column.name, column.was)
    if (!builtIn.includes(column.name)) continue
    const rows = column.name === 'owner' ? 'every row of an owned table' : 'every row'
    const fix = 'Take it out, or give it another name.'
    column.entry.report(codes.badName, `is one that ${rows} has already`, fix)
  }
  return { columns: byName(columns), owned, was: was.isGiven ? was.name() : undefined }
}

function describeOwned(part: Part): object | undefined {
  if (!part.isGiven || part.value === false) return undefined
  const example = '{ othersRead: anyone }'
  if (isPlainObject(part.value)) part.hasOptions(['othersRead', 'othersWrite'], example)
  else if (part.value !== true) part.shouldBe('true or an object', `Write true, or ${example}.`)
  return {
    othersRead: describeAccess(part.at('othersRead')),
    othersWrite: describeAccess(part.at('othersWrite')),
  }
}

/**
 * Makes the `definitions` of description.json from what a tent.ts declared. Whatever passes here must
 * pass the models of orchestrator/base/definitions.py.
 */
import { Declaration, isFunctionKind, type Kind } from '../api/declared.ts'
import { codes } from '../codes.ts'
import { startOf } from '../findings/finding.ts'
import { DEFINITIONS_FILE, type Evaluation, type Names } from './evaluation.ts'
import { describeFunction } from './functions.ts'
import { called, isText, lengthOf, Part, type Review } from './part.ts'
import { Screens } from './screens.ts'
import { describeService } from './services.ts'
import { describeTable, TableNames } from './tables.ts'

const LIMITS = { tables: 200, functions: 1000, services: 100, screens: 500 }
const MAX_PROJECT_NAME = 200
const MAX_KILOBYTES = 2048
const MAX_VALUES = 60_000

type Group = keyof typeof LIMITS
type Exports = Record<string, unknown>

interface Entry {
  made: Declaration
  exported: string | undefined
  description: object
}

/** Without `exports`, the file failed part of the way: what it had declared by then is checked. */
export function describe(review: Review, exports?: Exports): Omit<Evaluation, 'read'> {
  const [tableNames, screens] = [new TableNames(), new Screens()]
  const exportNames = new Map(Object.entries(exports ?? {}).map(([name, value]) => [value, name]))
  const whole = new Part(review, undefined, `the file ${DEFINITIONS_FILE}`, {
    call: startOf(DEFINITIONS_FILE),
    steps: [],
  })

  function describeOptions({ kind, name }: Declaration, options: Part): object | undefined {
    if (kind === 'table') return describeTable(options, called(name), tableNames)
    if (kind === 'service') return describeService(options)
    return kind === 'screen' ? screens.describe(options) : describeFunction(options, kind)
  }

  function describeGroup(group: Group): Map<string, Entry> {
    const entries = new Map<string, Entry>()
    for (const [made, where] of review.declared) {
      if (groupOf(made.kind) !== group) continue
      const name = review.argument(made, 0, made.name, `the name of this ${made.kind}`).name()
      const subject = `the ${made.kind} ${called(made.name)}`
      const call = new Part(review, made, subject, { call: where, steps: [] })
      // With no name, the options are most likely in its place.
      const hasOptions = typeof made.name === 'string' || made.options !== undefined
      const options =
        hasOptions && describeOptions(made, review.argument(made, 1, made.options, subject))
      const exported = exportNames.get(made)
      if (exports && exported === undefined) reportNotExported(call)
      if (name === undefined) continue
      const twin = entries.get(name)
      if (twin) reportTwin(call, twin.made)
      else entries.set(name, { made, exported, description: { ...options, where } })
    }
    whole.atMost(LIMITS[group], entries.size, group, 'Join some, or take out those not in use.')
    return entries
  }

  const groups = {
    tables: describeGroup('tables'),
    functions: describeGroup('functions'),
    services: describeGroup('services'),
    screens: describeGroup('screens'),
  }
  const project = exports && projectAmong(exports, whole)
  const description = {
    name: project && describeName(project.at('name')),
    tables: described(groups.tables),
    functions: described(groups.functions),
    services: described(groups.services),
    screens: described(groups.screens),
    removed: tableNames.describeRemoved(project?.at('removed')),
    where: project?.spot.call,
  }
  const { mistakes } = review
  const isSound = () => !mistakes.some(({ level }) => level === 'error')
  if (isSound()) checkSize(whole, JSON.stringify(description))
  const names: Names = {
    Tables: namesOf(groups.tables),
    Services: namesOf(groups.services),
    Functions: namesOf(groups.functions),
  }
  const loaded = exports && { description: isSound() ? description : {}, names }
  return { loaded, mistakes, screenFiles: screens.files }
}

function groupOf(kind: Kind): Group | undefined {
  if (kind === 'table' || kind === 'service' || kind === 'screen') return `${kind}s`
  return isFunctionKind(kind) ? 'functions' : undefined
}

function reportNotExported(call: Part): void {
  const isAtTop = call.spot.call.file === DEFINITIONS_FILE
  const fix = isAtTop
    ? 'Write "export const" and a name before it, or take it out.'
    : `Export it, and have ${DEFINITIONS_FILE} pass it on with "export * from". Or take it out.`
  call.report(codes.notExported, `is not among the exports of ${DEFINITIONS_FILE}`, fix)
}

function reportTwin(call: Part, twin: Declaration): void {
  const { file, line } = call.review.declared.get(twin)!
  const predicate = `has the same name as the ${twin.kind} at ${file}:${line}`
  call.at(0, call.subject).report(codes.badName, predicate, 'Give each its own name.')
}

/** Its options. */
function projectAmong(exports: Exports, whole: Part): Part | undefined {
  const { review } = whole
  const made = exports.default
  if (made instanceof Declaration && made.kind === 'project') {
    const options = review.argument(made, 0, made.options ?? {}, 'the project')
    return options.hasOptions(['name', 'removed'], "{ name: 'guestbook' }") ? options : undefined
  }
  const stray = [...review.declared.keys()].find(({ kind }) => kind === 'project')
  const fix = `End it with: export default project({ name: 'my-app' })`
  const place = stray ? review.argument(stray, 0, undefined, whole.subject) : whole
  return place.report(codes.noProject, 'does not have project(…) as its default export', fix)
}

function describeName(part: Part): string | undefined {
  if (!part.isGiven) return undefined
  if (!isText(part.value)) return part.shouldBe('a text', "Write it as in name: 'guestbook'.")
  part.atMost(MAX_PROJECT_NAME, lengthOf(part.value), 'characters', 'Shorten it.')
  return part.value
}

/** The orchestrator limits both for the whole of description.json, and counts values by commas. */
function checkSize(whole: Part, json: string): void {
  const fix = 'Shorten its defaults and choices, or take out what is not in use.'
  whole.atMost(MAX_KILOBYTES, Math.ceil(Buffer.byteLength(json) / 1024), 'KB of definitions', fix)
  whole.atMost(MAX_VALUES, json.split(',').length, 'values in its definitions', fix)
}

function described(entries: Map<string, Entry>): object {
  return Object.fromEntries([...entries].map(([name, { description }]) => [name, description]))
}

function namesOf(entries: Map<string, Entry>): [string, string][] {
  return [...entries].flatMap(([name, { exported }]): [string, string][] =>
    exported === undefined ? [] : [[name, exported]],
  )
}

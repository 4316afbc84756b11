/** A project's lock file, made to name nothing but packages of the registry. */
import fs from 'node:fs'
import path from 'node:path'

export const LOCK_FILE = 'package-lock.json'
/** Stands for the operator's. */
export const REGISTRY = 'http://registry.invalid/'

const NAME = /(?:@[\w-][\w.~-]*\/[\w-]|[A-Za-z0-9])[\w.~-]*/.source
const PLACE = new RegExp(`^(?:node_modules/${NAME}/)*node_modules/(${NAME})$`)
const EXACT_VERSION = /^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/

interface Locked {
  /** Only where it is installed under another. */
  name?: string
  version?: string
  resolved?: string
  optional?: boolean
  optionalDependencies?: Record<string, string>
  hasInstallScript?: boolean
  /** In a lock file of version 1, the packages nested in this one. */
  dependencies?: Record<string, Locked>
}

export interface Lock extends Locked {
  lockfileVersion?: number
  packages?: Record<string, Locked>
}

export function readLock(folder: string): Lock {
  return JSON.parse(fs.readFileSync(path.join(folder, LOCK_FILE), 'utf8'))
}

export function packageAt(place: string): string | undefined {
  return PLACE.exec(place)?.[1]
}

/** Each package keeps its version and its checksum, and comes from the registry. */
export function fitLock(lock: Lock): Lock {
  if (!lock.packages && !lock.dependencies) throw new Error('It lists no packages.')
  if (!lock.packages) return { lockfileVersion: 1, dependencies: fitNested(lock) }
  const packages: Record<string, Locked> = {}
  for (const [place, locked] of Object.entries(lock.packages)) {
    const name = packageAt(place)
    if (name && isExact(locked.version)) packages[place] = fromRegistry(name, locked)
  }
  return { lockfileVersion: 3, packages: { '': {}, ...lackingBinaries(packages), ...packages } }
}

function fitNested({ dependencies = {} }: Locked): Record<string, Locked> {
  const fitted = Object.entries(dependencies)
    .filter(([name, { version }]) => packageAt(`node_modules/${name}`) && isExact(version))
    .map(([name, locked]) => [
      name,
      { ...fromRegistry(name, locked), dependencies: fitNested(locked) },
    ])
  return Object.fromEntries(fitted)
}

function fromRegistry(folderName: string, locked: Locked): Locked {
  const name = locked.name ?? folderName
  const resolved = `${REGISTRY}${name}/-/${path.basename(name)}-${locked.version}.tgz`
  return Object.assign({ ...locked, resolved }, { link: undefined })
}

/**
 * A lock file that was written on macOS or Windows often lacks the Linux builds of native tools,
 * and npm does not add what is optional.
 */
function lackingBinaries(packages: Record<string, Locked>): Record<string, Locked> {
  const forThisMachine = new RegExp(`linux-${process.arch}(?:-gnu|-glibc)?$`)
  const present = new Set(
    Object.entries(packages).map(([place, { version }]) => `${packageAt(place)}@${version}`),
  )
  const lacking = Object.entries(packages).flatMap(([place, { optionalDependencies = {} }]) =>
    Object.entries(optionalDependencies)
      .filter(([name, version]) => forThisMachine.test(name) && isExact(version))
      .filter(([name, version]) => !present.has(`${name}@${version}`))
      .map(([name, version]): [string, Locked] => [
        `${place}/node_modules/${name}`,
        fromRegistry(name, { version, optional: true }),
      ]),
  )
  return Object.fromEntries(lacking.filter(([place]) => packageAt(place)))
}

function isExact(version: unknown): boolean {
  return typeof version === 'string' && EXACT_VERSION.test(version)
}

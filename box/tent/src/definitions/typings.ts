/** The types of `tent` and `tent/client` as one file, for the check and for an author's editor. */
import fs from 'node:fs'
import path from 'node:path'
import type { Mirror } from '../project/mirror.ts'
import { DEFINITIONS_FILE, type Names } from './evaluation.ts'

const COMPILED = path.join(import.meta.dirname, '..')
const PUBLIC_MODULES = new Map([
  ['api/tent', 'tent'],
  ['client/client', 'tent/client'],
])
const MARK = '// Made by `tent types`.'
const HEADING = `${MARK} Keep it beside tent.ts, and make it anew when a definition comes, goes or is renamed.\n/* eslint-disable */\n`
/** They merge with the real ones, and stand in where a tsconfig has neither DOM's nor Node's types. */
const GLOBALS = ['AbortSignal', 'Request', 'RequestInit', 'Response']
const RELATIVE_IMPORT = /(?<=\bfrom |\bimport\(?\s?)["'](\.[^"']*)\.[jt]s["']/g

/** `top` is the way from the file to the top of the project. */
export function typings(names: Names | undefined, top = '.'): string {
  const files = new Set([...PUBLIC_MODULES.keys()].filter((file) => fs.existsSync(typesOf(file))))
  const modules = []
  for (const file of files) {
    const body = fs
      .readFileSync(typesOf(file), 'utf8')
      .replace(/^(export )?declare /gm, '$1')
      .replace(RELATIVE_IMPORT, (_, specifier: string) => {
        const target = path.join(path.dirname(file), specifier)
        files.add(target)
        return `'${moduleName(target)}'`
      })
    modules.push(ambient(moduleName(file), body))
  }
  // Only by name: a type that picked them from all exports would need each function's type for `db`,
  // and `db` for each function's type.
  const interfaces = Object.entries(names ?? {}).map(([kind, entries]) => {
    const members = entries.map(
      ([name, exported]) => `    ${name}: typeof import('${top}/tent.js')${accessTo(exported)};\n`,
    )
    return `export interface ${kind} {\n${members.join('')}}\n`
  })
  const globals = GLOBALS.map((name) => `interface ${name} {}\n`).join('')
  return [HEADING, globals, ambient(moduleName('api/names'), interfaces.join('')), ...modules].join(
    '\n',
  )
}

/**
 * Runs `check` with the types in the place of a package named `tent`, where a checker finds them by
 * any tsconfig. A copy that the author has saved may be out of date, and is emptied meanwhile.
 */
export async function withTypings<Result>(
  mirror: Mirror,
  names: Names,
  check: () => Promise<Result>,
): Promise<Result> {
  const folder = mirror.pathOf('node_modules/tent')
  const installed = fs.existsSync(folder) && fs.readlinkSync(folder)
  const saved = mirror.files.filter(
    (file) => file.endsWith('.d.ts') && mirror.text(file).includes(MARK),
  )
  const originals = [DEFINITIONS_FILE, ...saved]
    .map((file) => mirror.pathOf(file))
    .map((file) => ({ file, bytes: fs.readFileSync(file) }))
  try {
    if (installed) fs.unlinkSync(folder)
    fs.mkdirSync(folder)
    fs.writeFileSync(path.join(folder, 'index.d.ts'), typings(names, '../..'))
    fs.writeFileSync(path.join(folder, 'client.d.ts'), '/// <reference path="index.d.ts" />\n')
    const exports = { '.': { types: './index.d.ts' }, './client': { types: './client.d.ts' } }
    fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ exports }))
    for (const file of saved) fs.writeFileSync(mirror.pathOf(file), '')
    // By "baseUrl", `tent` leads to tent.ts itself. A declared module wins over that, once it is read.
    fs.appendFileSync(mirror.pathOf(DEFINITIONS_FILE), "\nimport './node_modules/tent/index.js'\n")
    return await check()
  } finally {
    for (const { file, bytes } of originals) fs.writeFileSync(file, bytes)
    fs.rmSync(folder, { recursive: true, force: true })
    if (installed) fs.symlinkSync(installed, folder)
  }
}

function typesOf(file: string): string {
  return path.join(COMPILED, `${file}.d.ts`)
}

function moduleName(file: string): string {
  return PUBLIC_MODULES.get(file) ?? `tent/internal/${file}`
}

function ambient(name: string, body: string): string {
  return `declare module '${name}' {\n${body.replace(/^(?=.)/gm, '    ')}}\n`
}

/** Unlike the other form, a dot asks for the type of no other export. */
function accessTo(exported: string): string {
  return /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(exported)
    ? `.${exported}`
    : `[${JSON.stringify(exported)}]`
}

/** Says why an import leads nowhere. */
import path from 'node:path'
import { codes } from '../codes.ts'
import { notOurs } from '../definitions/missing.ts'
import { packageNamedBy } from '../fence.ts'
import type { Mirror } from '../project/mirror.ts'
import { missingPackage } from '../project/packages.ts'
import { type Finding, type Place, placeAt } from './finding.ts'

export function unresolvedImport(mirror: Mirror, specifier: string, importer?: string): Finding {
  const where = importer ? placeOfImport(importer, mirror.text(importer), specifier) : undefined
  const name = packageNamedBy(specifier)
  const missing =
    (name === 'tent' && notOurs(mirror, specifier)) || (name && missingPackage(mirror, name))
  if (missing) return { ...missing, where }
  return {
    code: codes.unresolvedImport,
    level: 'error',
    message: `Cannot find "${specifier}".`,
    fix: otherCaseFix(mirror, specifier, importer ?? '.') ?? 'Add the file, or correct the path.',
    where,
  }
}

/** Tools report places in compiled code, so the specifier is looked up in the source. */
function placeOfImport(file: string, text: string, specifier: string): Place {
  const quoted = `["'\`]${RegExp.escape(specifier)}["'\`]`
  const searches = [
    `(?<=(?:from|import|require)\\s*\\(?\\s*)${quoted}`,
    quoted,
    RegExp.escape(specifier),
  ]
  const offsets = searches.map((search) => text.search(new RegExp(search)))
  return placeAt(file, text, offsets.find((offset) => offset >= 0) ?? 0)
}

/** Paths that work on Windows and macOS often differ from the file's name only in case. */
export function otherCaseFix(
  mirror: Mirror,
  specifier: string,
  importer: string,
): string | undefined {
  const folder = specifier.startsWith('/') ? '.' : path.dirname(importer)
  const wanted = path.join(folder, specifier).normalize().toLowerCase()
  const twin = mirror.files.find((file) => {
    const folded = file.normalize().toLowerCase()
    return folded === wanted || folded.replace(/\.\w+$/, '') === wanted
  })
  return twin && `The project has ${twin}. Spell the path just so: letter case counts here.`
}

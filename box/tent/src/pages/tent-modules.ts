/** Gives pages `tent/client`, and keeps `tent` and the project's definitions from them. */
import path from 'node:path'
import type { Plugin } from 'vite'
import { codes } from '../codes.ts'
import { DEFINITIONS_FILE } from '../definitions/evaluation.ts'
import { IMAGE_FOLDER } from '../fence.ts'
import { type Finding, FindingError, type Place, placeAt, startOf } from '../findings/finding.ts'
import type { Mirror } from '../project/mirror.ts'

const CLIENT = path.join(IMAGE_FOLDER, 'dist/client/client.js')
const MAY_BE_DEFINITIONS = /(?:^|\/)tent(?:\.[jt]s)?(?:\?|$)/
const TYPE_IMPORT = /\b(?:import|export)\s+type\b[\w\s,*{}$]{1,4000}?\bfrom\s*["'][^"'\n]*["']/g
const MENTIONS = {
  tent: /["'`]tent["'`]/,
  [DEFINITIONS_FILE]: /["'`](?:[^"'`\s]*\/tent(?:\.[jt]s)?|tent\.ts)[?"'`]|\btent\.ts\b/,
}

export function tentModules(mirror: Mirror): Plugin {
  return {
    name: 'tent:modules',
    enforce: 'pre',
    async resolveId(specifier, importer, options) {
      if (!mirror.has(DEFINITIONS_FILE)) return null
      if (specifier === 'tent/client') return CLIENT
      if (options?.ssr) return null // A server that Vite builds may have both.
      const from = mirror.fileOf(importer)
      if (specifier === 'tent') throw new FindingError(serverCodeInPage(mirror, 'tent', from))

      // Here the importer is known. What gets to the file by another name is stopped as it loads.
      if (!from || from === DEFINITIONS_FILE || !MAY_BE_DEFINITIONS.test(specifier)) return null
      const resolved = await this.resolve(specifier, importer, options)
      if (mirror.fileOf(resolved?.id) !== DEFINITIONS_FILE) return resolved
      throw new FindingError(serverCodeInPage(mirror, DEFINITIONS_FILE, from))
    },
  }
}

/** `user` is the file that refers to `what`, if that is known. */
export function serverCodeInPage(
  mirror: Mirror,
  what: keyof typeof MENTIONS,
  user?: string,
): Finding {
  return {
    code: codes.serverCodeInPage,
    level: 'error',
    message: `A page uses ${what === 'tent' ? '"tent"' : what}, which is for the server and must not reach a browser.`,
    fix: 'Call functions by name, with call() or watch() from "tent/client". For types, use "import type". Move a value that both need to a file that does not import "tent".',
    where: user ? placeOfMention(mirror, user, MENTIONS[what]) : startOf(DEFINITIONS_FILE),
  }
}

function placeOfMention(mirror: Mirror, file: string, mention: RegExp): Place {
  const text = mirror.text(file)
  const live = text.replace(TYPE_IMPORT, blank).replace(/^[ \t]*\/\/.*/gm, blank)
  return placeAt(file, text, live.search(mention))
}

function blank(text: string): string {
  return ' '.repeat(text.length)
}

/** Describes screens. */
import path from 'node:path'
import { codes } from '../codes.ts'
import type { Evaluation } from './evaluation.ts'
import { isText, lengthOf, type Part } from './part.ts'

const MAX_PATH_LENGTH = 1000

export class Screens {
  /** The build looks for these itself, so that one that comes or goes needs no new evaluation. */
  readonly files: Evaluation['screenFiles'] = []
  readonly #routes = new Map<string, string>()

  describe(part: Part): object | undefined {
    const example = "{ path: '/notes/:id', file: 'src/Note.tsx' }"
    if (!part.hasOptions(['path', 'file'], example)) return undefined
    return { path: this.#route(part.at('path'), part.subject), file: this.#file(part.at('file')) }
  }

  #route(part: Part, screen: string): string | undefined {
    const route = part.value
    if (!isText(route) || !/^\/[^\p{Cc}?]*$/u.test(route)) {
      const fix = "Start it with /, and leave out the query, as in '/notes/:id'."
      return part.shouldBe("an address's path", fix, codes.badScreen)
    }
    part.atMost(MAX_PATH_LENGTH, lengthOf(route), 'characters', 'Shorten it.')
    const other = this.#routes.get(route)
    if (other) part.report(codes.badScreen, `is also that of ${other}`, 'Give each its own path.')
    this.#routes.set(route, screen)
    return route
  }

  #file(part: Part): string | undefined {
    if (!isText(part.value) || !part.value) {
      const fix = "Give its path within the project, as in 'src/Note.tsx'."
      return part.shouldBe("a file's path", fix, codes.badScreen)
    }
    const file = path.join('.', part.value.replaceAll('\\', '/'))
    this.files.push({ file, spot: part.spot })
    return file
  }
}

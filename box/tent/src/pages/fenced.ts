/** Makes Vite's resolvers keep to the fence. */
import type { Plugin, ResolverFunction, Rolldown } from 'vite'
import { BARE_SPECIFIER } from '../fence.ts'
import { FindingError } from '../findings/finding.ts'
import { unresolvedImport } from '../findings/imports.ts'
import type { Mirror } from '../project/mirror.ts'

type Resolving = Promise<Rolldown.ResolvedId | null>

/** Unlike null, it keeps the next plugin from trying. */
const NOT_FOUND = { id: '' }

export function fenced(mirror: Mirror): Plugin | false {
  const { fence } = mirror
  if (!fence.isNeeded) return false

  async function within(resolving: Resolving): Promise<Awaited<Resolving> | 'outside'> {
    try {
      const resolved = await resolving
      return resolved && fence.isOutside(resolved.id) ? 'outside' : resolved
    } catch (error) {
      if (fence.cameFromOutside(error)) return 'outside'
      throw error
    }
  }

  async function resolveWithin(this: Rolldown.PluginContext, specifier: string, importer?: string) {
    const resolved = await within(this.resolve(specifier, importer))
    return resolved === 'outside' ? NOT_FOUND : resolved
  }

  return {
    name: 'tent:fence',
    enforce: 'pre',
    async resolveId(specifier, importer, options) {
      const file = mirror.fileOf(importer)
      if (!file || !BARE_SPECIFIER.test(specifier)) return null
      const resolved = await within(this.resolve(specifier, importer, options))
      if (resolved === 'outside') throw new FindingError(unresolvedImport(mirror, specifier, file))
      return resolved
    },
    // What stylesheets and `new URL()` name is resolved without plugins, but with aliases.
    configResolved({ resolve }) {
      resolve.alias.push({
        find: BARE_SPECIFIER,
        replacement: '$&',
        customResolver: resolveWithin as unknown as ResolverFunction, // Its type forbids a promise.
      })
    },
  }
}

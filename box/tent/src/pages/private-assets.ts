/** Vite reads what `new URL()` and `url()` name without asking any plugin to load it. */
import type { Plugin } from 'vite'
import type { Mirror } from '../project/mirror.ts'
import { isPrivate, type Site } from './site.ts'
import { privateFileFinding } from './vite-config.ts'

export function privateAssets(mirror: Mirror, currentSite: () => Site | undefined): Plugin {
  function guard(id: string): void {
    const [file, site] = [mirror.fileOf(id), currentSite()]
    if (file && site && isPrivate(file, site.layout))
      site.findings.push(privateFileFinding(mirror, file))
  }

  return {
    name: 'tent:private-assets',
    // The one hook that sees an asset which is about to be inlined.
    config({ build }) {
      const limit = build?.assetsInlineLimit
      const assetsInlineLimit = (file: string, content: Buffer) => {
        guard(file)
        if (typeof limit === 'function') return limit(file, content)
        return limit === undefined ? undefined : content.length < limit
      }
      return { build: { assetsInlineLimit } }
    },
    generateBundle(_options, output) {
      const site = currentSite()
      for (const emitted of Object.values(output)) {
        if (emitted.type === 'asset') emitted.originalFileNames?.forEach(guard)
        const text = emitted.type === 'asset' ? emitted.source : emitted.code
        if (site && typeof text === 'string') inlinedIn(text, site).forEach(guard)
      }
    },
  }
}

/** The private files that `text` holds as data URLs. With `?inline`, no hook is asked at all. */
export function inlinedIn(text: string, { mirror, layout }: Site): string[] {
  if (!text.includes(';base64,')) return []
  return mirror.files.filter((file) => {
    const encoded = isPrivate(file, layout) && mirror.content(file).read().toString('base64')
    return encoded && text.includes(`;base64,${encoded}`)
  })
}

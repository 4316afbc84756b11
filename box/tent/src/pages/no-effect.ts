/** Findings for what `vite dev` does as each request comes, which a preview's files cannot. */
import { codes } from '../codes.ts'
import { type Finding, type Level, placeAt } from '../findings/finding.ts'
import { viteConfigOf } from '../project/layout.ts'
import type { DevServer } from './dev-server.ts'
import type { Site } from './site.ts'

export function withoutEffect(
  { vite, hasMiddleware }: DevServer,
  { mirror, layout }: Site,
): Finding[] {
  const file = viteConfigOf(mirror)
  if (!file) return []
  const text = mirror.text(file)
  const finding = (level: Level, word: RegExp, message: string, fix: string): Finding => {
    return {
      code: codes.noEffect,
      level,
      message,
      fix,
      where: placeAt(file, text, text.search(word)),
    }
  }

  // The project's own server gets those requests anyway, though with their paths as they are.
  const proxied = Object.entries(vite.config.server.proxy ?? {})
    .filter(([, to]) => !layout.server || (typeof to === 'object' && to.rewrite))
    .map(([from]) =>
      finding(
        'warning',
        /\bproxy\b/,
        `server.proxy has no effect here, so requests for ${from} are not passed on.`,
        "Answer that path in the project's server, or have the page call the other host.",
      ),
    )
  if (!hasMiddleware) return proxied
  return [
    ...proxied,
    finding(
      'note',
      /\bconfigureServer\b|\bplugins\b/,
      "A plugin adds middleware to Vite's dev server, and no request reaches that here.",
      "If a page needs its answers, put them in public/ or in the project's server.",
    ),
  ]
}

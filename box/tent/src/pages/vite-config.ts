/** What we lay over a project's own Vite configuration, for --dev and release alike. */
import path from 'node:path'
import type { InlineConfig, Plugin, ResolvedConfig } from 'vite'
import { codes } from '../codes.ts'
import { DEFINITIONS_FILE } from '../definitions/evaluation.ts'
import { type Finding, FindingError, startOf } from '../findings/finding.ts'
import { holdsJsx, jsonSyntax, SCRIPT_FILE, scriptSyntax, styleSyntax } from '../findings/syntax.ts'
import type { Mirror } from '../project/mirror.ts'
import { jsxMayBeAnywhere } from '../project/vite.ts'
import { fenced } from './fenced.ts'
import { importMaps } from './import-maps.ts'
import { isPrivate, type Site } from './site.ts'
import { serverCodeInPage, tentModules } from './tent-modules.ts'

/** `site` gives the build under way, which does not exist until the configuration is read. */
export function sharedConfig(mirror: Mirror, site: () => Site | undefined): InlineConfig {
  const guards = () => [tentModules(mirror), privateFiles(mirror, site)]
  return {
    base: '/', // A workspace has a host to itself.
    cacheDir: path.join(mirror.root, 'node_modules/vite-cache'), // In URLs, so with no leading dot.
    logLevel: 'warn',
    clearScreen: false,
    css: { preprocessorMaxWorkers: 2 },
    plugins: [guards(), syntaxCheck(mirror), importMaps(site), fenced(mirror)],
    worker: { plugins: guards }, // A release bundles each worker apart, with only these.
  }
}

function privateFiles(mirror: Mirror, site: () => Site | undefined): Plugin {
  return {
    name: 'tent:private-files',
    enforce: 'pre',
    load(id, options) {
      const file = mirror.fileOf(id)
      if (file === DEFINITIONS_FILE && options?.ssr) return
      const layout = site()?.layout
      if (file && layout && isPrivate(file, layout))
        throw new FindingError(privateFileFinding(mirror, file))
    },
  }
}

/** `user` is the file that refers to it, if that is known. */
export function privateFileFinding(mirror: Mirror, file: string, user?: string): Finding {
  if (file === DEFINITIONS_FILE) return serverCodeInPage(mirror, file, user)
  return {
    code: codes.privateFile,
    level: 'error',
    message: `A page uses ${file}, which must not reach a browser.`,
    fix: 'Move what the page needs to another file. For types, use "import type".',
    where: startOf(file),
  }
}

/** Vite's dev pipeline passes plain JavaScript and CSS on without parsing them. */
function syntaxCheck(mirror: Mirror): Plugin {
  let config: ResolvedConfig
  return {
    name: 'tent:syntax',
    enforce: 'pre',
    configResolved: (resolved) => void (config = resolved),
    transform(code, id) {
      const file = mirror.fileOf(id)
      if (!file || /[?&](?:raw|url|worker|sharedworker)\b/.test(id)) return
      let findings: Finding[] = []
      if (file.endsWith('.json')) findings = jsonSyntax(file, code, 'json')
      else if (file.endsWith('.css') && config.css.transformer !== 'lightningcss')
        findings = styleSyntax(file, code)
      else if (SCRIPT_FILE.test(file) && !(jsxMayBeAnywhere(config) && holdsJsx(file, code))) {
        findings = scriptSyntax(file, code)
      }
      if (findings[0]) throw new FindingError(findings[0])
    },
  }
}

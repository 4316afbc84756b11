/**
 * An installation's findings. Each has its package's name in double quotes, by which the
 * orchestrator finds its place in the project's own package.json.
 */
import fs from 'node:fs'
import path from 'node:path'
import { codes } from '../codes.ts'
import type { Finding } from '../findings/finding.ts'
import { type Lock, packageAt, REGISTRY } from './lock.ts'
import type { Failure } from './npm.ts'

const ASKED_FOR = new RegExp(`GET ${RegExp.escape(REGISTRY)}(\\S+)`)
const TARBALL = /((?:@[^/]+\/)?[^/]+)\/-\/.*?-(\d+\.\d+\.\d+.*)\.tgz$/
/** Their scripts only check a binary that came with them, or print a message. */
const WORK_WITHOUT_SCRIPTS = new Set(['esbuild', '@swc/core', '@tailwindcss/oxide', 'core-js'])
const MAX_DETAIL = 600

export function explainFailure(failure: Failure): Finding {
  const { code = '', summary, detail = '' } = failure
  const asked = decodeURIComponent(ASKED_FOR.exec(summary)?.[1] ?? '')
  const [, name = asked, version] = TARBALL.exec(asked) ?? []
  const [, unmatched, range] = /version found for (@?[^@\s]+)@(.*)\./.exec(summary) ?? []

  if (code === 'E404' && version) return noSuchVersion(name, version)
  if (code === 'ETARGET' && unmatched) return noSuchVersion(unmatched, range ?? '')
  if (code === 'E404' || code === 'ENOVERSIONS') {
    return error(
      codes.unknownPackage,
      `The registry has no package "${name || summary.split(' ').at(-1)}".`,
      'Check how package.json spells it, or take it out.',
    )
  }
  if (code === 'E403') {
    return error(
      codes.unknownPackage,
      `The registry refuses to hand out "${name}".`,
      'Use another package or version, or ask the operator to let this one through.',
    )
  }
  if (/^(?:E400|EALLOW\w+|EUNSUPPORTEDPROTOCOL)$/.test(code)) {
    return error(
      codes.notFromRegistry,
      `One of the packages depends on something that is not in the registry: ${path.basename(asked) || said(failure)}`,
      'Use a version of it that does not, or name a published one under "overrides".',
    )
  }
  if (code === 'EINTEGRITY') {
    return error(
      codes.installFailed,
      `A package from the registry does not have the checksum that the lock file gives.\n${said(failure)}`,
      'Write package-lock.json anew with `npm install`, or delete it.',
    )
  }
  return error(
    codes.installFailed,
    `npm could not install the packages: ${said({ summary, detail })}`,
    'Correct what the message names in package.json.',
  )
}

export function peersOverridden({ detail = '' }: Failure): Finding {
  const [, wanted, by] = /^peer\w* (.+) from (.+)$/m.exec(detail) ?? []
  const name = by?.replace(/(?<=.)@.*/, '')
  const conflict = by ? `"${name}" asks for ${wanted}` : 'Two packages ask for different versions'
  return {
    code: codes.installedOtherwise,
    level: 'warning',
    message: `${conflict}, which does not fit the rest. Peer dependencies were left out.`,
    fix: 'Choose versions that fit each other. Until then, list in package.json each peer that is needed.',
  }
}

export function lockSetAside(cause: unknown): Finding {
  return {
    code: codes.installedOtherwise,
    level: 'warning',
    message: `The lock file cannot be read, so the newest versions that fit were installed. ${String(cause).slice(0, 200)}`,
    fix: 'Write it anew with `npm install`, or delete it.',
  }
}

export function scriptsNotRun(tree: string, { packages = {} }: Lock): Finding[] {
  const { dependencies, devDependencies } = packages[''] as Record<string, object | undefined>
  const direct = { ...dependencies, ...devDependencies }
  return Object.entries(packages).flatMap(([place, { hasInstallScript }]): Finding | [] => {
    const [name, folder] = [packageAt(place) ?? '', path.join(tree, place)]
    if (!hasInstallScript || WORK_WITHOUT_SCRIPTS.has(name) || !fs.existsSync(folder)) return []
    if (needsCompiling(folder, packages[place]?.optionalDependencies)) {
      return {
        code: codes.scriptNotRun,
        level: 'warning',
        message: `"${name}" compiles or downloads native code when it is installed, which is not done here. It will fail to load.`,
        fix: 'Use a package that ships its binaries, or what Node has built in, such as node:sqlite.',
      }
    }
    if (!Object.hasOwn(direct, name)) return []
    return {
      code: codes.scriptNotRun,
      level: 'note',
      message: `"${name}" has an install script, which was not run.`,
      fix: 'Most packages work without. If this one does not, use another.',
    }
  })
}

function needsCompiling(folder: string, optional: object = {}): boolean {
  if (!fs.existsSync(path.join(folder, 'binding.gyp'))) return false
  const hasBinaryBeside = Object.keys(optional).some((name) => name.includes('linux'))
  return !hasBinaryBeside && fs.globSync('**/*.node', { cwd: folder }).length === 0
}

function noSuchVersion(name: string, version: string): Finding {
  return error(
    codes.unknownPackage,
    `The registry has no version ${version} of "${name}".`,
    'Ask for a version that exists. If the lock file names this one, write it anew or delete it.',
  )
}

/** Without the folders of an address, since some registries have a token there. */
function said({ summary, detail = '' }: Failure): string {
  return `${summary}\n${detail}`.replaceAll(/\bhttps?:\S*\//g, '').trim().slice(0, MAX_DETAIL)
}

function error(code: Finding['code'], message: string, fix: string): Finding {
  return { code, level: 'error', message, fix }
}

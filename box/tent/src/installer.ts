/** A package box's program. It runs npm on the manifests, and no code of any package. */
import fs from 'node:fs'
import path from 'node:path'
import { parseArgs } from 'node:util'
import type { Outcome } from './command.ts'
import type { Finding } from './findings/finding.ts'
import { makeReport, printReport } from './findings/report.ts'
import { explainFailure, lockSetAside, peersOverridden, scriptsNotRun } from './install/explain.ts'
import { fitLock, LOCK_FILE, type Lock, readLock } from './install/lock.ts'
import { Npm } from './install/npm.ts'
import { answerControl } from './link.ts'

type Request = { op: 'registry' } | { op: 'install' }

const { link, project, work } = parseArgs({
  options: { link: { type: 'string' }, project: { type: 'string' }, work: { type: 'string' } },
}).values
if (!link || !project || !work) throw new Error('Pass --link SOCKET --project DIR --work DIR.')

const tree = path.join(work, 'tree')
const npm = new Npm(link, work, tree)
fs.mkdirSync(tree)

async function install(given: string): Promise<Outcome> {
  fs.copyFileSync(path.join(given, 'package.json'), path.join(tree, 'package.json'))
  const findings: Finding[] = []
  const lock = usableLock(given, findings)
  if (lock) fs.writeFileSync(path.join(tree, LOCK_FILE), JSON.stringify(lock))

  let failure = await npm.install()
  // Bun, pnpm and Yarn let these pass, so many working projects have one.
  if (failure?.code === 'ERESOLVE') {
    findings.push(peersOverridden(failure))
    failure = await npm.install('--legacy-peer-deps')
  }
  findings.push(...(failure ? [explainFailure(failure)] : scriptsNotRun(tree, readLock(tree))))
  const report = makeReport(null, findings, [tree])
  return { exit: report.ok ? 0 : 1, stdout: printReport(report, true), stderr: '' }
}

function usableLock(given: string, findings: Finding[]): Lock | undefined {
  if (!fs.existsSync(path.join(given, LOCK_FILE))) return undefined
  try {
    return fitLock(readLock(given))
  } catch (error) {
    findings.push(lockSetAside(error))
    return undefined
  }
}

answerControl<Request>(link, (request) =>
  request.op === 'install' ? install(project) : npm.defaultRegistry(),
)

/** What a command prints: one object for programs, or lines for people. */
import { pathToFileURL } from 'node:url'
import { stripVTControlCharacters } from 'node:util'
import { codes } from '../codes.ts'
import { type Finding, hasError } from './finding.ts'

const MAX_FINDINGS = 50
const MAX_TEXT_LENGTH = 1000
const LEVELS = ['error', 'warning', 'note']

export interface Report {
  ok: boolean
  value: { version?: string; types?: string } | null
  findings: Finding[]
}

/** `folders` are ours, and are taken out of paths, in the order given. */
export function makeReport(value: Report['value'], findings: Finding[], folders: string[]): Report {
  const clean = (text: string) =>
    folders
      .flatMap((folder) => [folder, pathToFileURL(folder).pathname])
      .reduce((rest, folder) => rest.replaceAll(`${folder}/`, '').replaceAll(folder, '.'), text)
      .trim()
      .slice(0, MAX_TEXT_LENGTH)
      .toWellFormed()
  const cleaned = findings.map(({ code, level, message, fix, where }) => ({
    code,
    level,
    message: clean(stripVTControlCharacters(message).replaceAll('file://', '')),
    fix: fix && clean(fix),
    where,
  }))
  const distinct = new Map(cleaned.map((finding) => [JSON.stringify(finding), finding]))
  return {
    ok: !hasError(findings),
    value,
    findings: capped([...distinct.values()].toSorted(byUrgency)),
  }
}

export function printReport(report: Report, json: boolean): string {
  if (json) return `${JSON.stringify(report)}\n`
  const lines = report.findings.flatMap(({ code, level, message, fix, where }) => [
    `${where ? `${where.file}:${where.line}:${where.column}: ` : ''}${level} ${code}: ${message}`,
    ...(fix ? [`  Fix: ${fix}`] : []),
  ])
  if (report.value?.version) lines.push(`Built version ${report.value.version}.`)
  else if (report.ok && !report.value) lines.push('No errors.')
  return lines.map((line) => `${line}\n`).join('')
}

function byUrgency(a: Finding, b: Finding): number {
  return (
    LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) ||
    (a.where?.file ?? '').localeCompare(b.where?.file ?? '') ||
    (a.where?.line ?? 0) - (b.where?.line ?? 0) ||
    (a.where?.column ?? 0) - (b.where?.column ?? 0) ||
    a.message.localeCompare(b.message)
  )
}

function capped(findings: Finding[]): Finding[] {
  if (findings.length <= MAX_FINDINGS) return findings
  const shown = findings.slice(0, MAX_FINDINGS - 1)
  const rest: Finding = {
    code: codes.moreFindings,
    level: 'note',
    message: `${findings.length - shown.length} more findings are not shown.`,
    fix: 'Fix these first.',
  }
  return [...shown, rest]
}

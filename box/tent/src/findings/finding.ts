import type { Code } from '../codes.ts'

export type Level = 'error' | 'warning' | 'note'

/** A place in a project. Lines and columns count from 1. */
export interface Place {
  file: string
  line: number
  column: number
}

export interface Finding {
  code: Code
  level: Level
  message: string
  fix?: string
  where?: Place
}

/** Carries a finding out through Vite, which knows only exceptions. */
export class FindingError extends Error {
  constructor(readonly finding: Finding) {
    super(finding.message)
  }
}

export function hasError(findings: Finding[]): boolean {
  return findings.some((finding) => finding.level === 'error')
}

export function startOf(file: string): Place {
  return { file, line: 1, column: 1 }
}

export function placeAt(file: string, text: string, offset: number): Place {
  const lines = text.slice(0, Math.max(offset, 0)).split(/\r\n?|\n/)
  return { file, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 }
}

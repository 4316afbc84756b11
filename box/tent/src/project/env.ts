/** The `VITE_*` values of `env set`, which the orchestrator leaves beside the project's files. */
import fs from 'node:fs'
import path from 'node:path'
import { OUR_FOLDER } from './mirror.ts'

let applied: string[] = []

/**
 * Puts them in `process.env`, which Vite lays over the .env files. Vite reads that once, so the
 * result, which differs whenever the values do, belongs to the worker's configuration.
 */
export function applyEnv(project: string): string {
  const file = path.join(project, OUR_FOLDER, 'env.json')
  const text = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '{}'
  const values = Object.entries(JSON.parse(text)).filter(([name]) => name.startsWith('VITE_'))
  for (const name of applied) delete process.env[name]
  for (const [name, value] of values) process.env[name] = String(value)
  applied = values.map(([name]) => name)
  return text
}

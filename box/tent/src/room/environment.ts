/** The `process.env` of a server. */
import fs from 'node:fs'
import type { Mode } from '../command.ts'

/** The side's own values, and then the same .env files as Vite. The first for a name stands. */
export function loadEnvironment(mode: Mode, given: Record<string, string>): void {
  Object.assign(process.env, given)
  const name = mode === 'dev' ? 'development' : 'production'
  for (const file of [`.env.${name}.local`, `.env.${name}`, '.env.local', '.env']) {
    if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) process.loadEnvFile(file)
  }
  process.env.NODE_ENV ??= name
  process.env.PORT ??= '3000'
}

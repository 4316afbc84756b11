/** The `process.env` of a server. */
import fs from 'node:fs'
import type { Mode } from '../command.ts'

/** Reads the same .env files as Vite. The first value given for a name stands. */
export function loadEnvironment(mode: Mode): void {
  const name = mode === 'dev' ? 'development' : 'production'
  for (const file of [`.env.${name}.local`, `.env.${name}`, '.env.local', '.env']) {
    if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) process.loadEnvFile(file)
  }
  process.env.NODE_ENV ??= name
  process.env.PORT ??= '3000'
}

/** The `process.env` of a server. */
import fs from 'node:fs'
import path from 'node:path'
import type { Manifest } from '../server/manifest.ts'

/**
 * The side's own values stand over the start script's, those over the files that it names, and
 * those over the .env files that Vite reads.
 */
export function loadEnvironment(
  root: string,
  manifest: Manifest,
  given: Record<string, string>,
): void {
  const { mode, env, envFiles = [] } = manifest
  Object.assign(process.env, env, given)
  const name = mode === 'dev' ? 'development' : 'production'
  // The first value loaded for a name stands.
  for (const file of [
    ...envFiles.toReversed(),
    `.env.${name}.local`,
    `.env.${name}`,
    '.env.local',
    '.env',
  ]) {
    const found = path.join(root, file)
    if (fs.statSync(found, { throwIfNoEntry: false })?.isFile()) process.loadEnvFile(found)
  }
  process.env.NODE_ENV ??= name
  process.env.PORT ??= '3000'
}

/**
 * `--no-ui` runs dsh's web profile with its server turned off. That profile has the presets, so agents behave
 * the same.
 */
import { readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { parse } from 'yaml'
import { z } from 'zod'
import { findPackage } from '../../common/package.ts'

/** Of the rows that the web profile adds, those that agents use. */
const KEPT = new Set([
  'agent-presets',
  'code-runtime',
  'cordis-host-runner',
  'storage',
  'storage-json',
  'storage-domain',
  'workspace',
])

const patch = z.array(z.object({ insert: z.array(z.object({ id: z.string() })).default([]) }))

/** Writes the patch that turns all the others off, and returns its path. */
export function writeNoUiPatch(dshScript: string, profileDirectory: string): string {
  const webApp = findPackage('@deepseek-ai/dsh-web-app', dirname(dshScript))!
  // Only the ids are read, so dsh's `!!js` tags need no meaning here.
  const entries = patch.parse(
    parse(readFileSync(join(webApp, 'cordis.patch.yml'), 'utf8'), { logLevel: 'error' }),
  )
  const rows = entries.flatMap(({ insert }) => insert).filter(({ id }) => !KEPT.has(id))
  const path = join(profileDirectory, 'no-ui.patch.json')
  writeFileSync(path, JSON.stringify(rows.map(({ id }) => ({ id, disabled: true }))))
  return path
}

import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { client } from './auth-schema.ts'
import type { Config } from './config.ts'
import { tokenRules } from './rules.ts'

/** The id of the client that holds the generated token. */
const OPERATOR_ID = 'operator'

/**
 * If the node uses a generated token, adds the `operator` client that holds it. The first start creates the
 * token.
 */
export function withOperator(config: Config): Config {
  const path = config.generatedTokenFile
  if (path === undefined) return config
  const token = readOrCreate(path)
  const [problem] = tokenRules(path, token)
  if (problem) throw new Error(`${problem}. Delete the file to have one generated`)
  const operator = { ...client.parse({ id: OPERATOR_ID, access: 'full' }), tokens: [token] }
  return { ...config, auth: { ...config.auth, clients: [operator] } }
}

/** Reads the token in a file. If there is none, writes a new one that only the file's owner can read. */
export function readOrCreate(path: string): string {
  const stored = existsSync(path) ? readFileSync(path, 'utf8').trim() : ''
  if (stored !== '') return stored
  const token = newToken()
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, `${token}\n`, { mode: 0o600, flush: true })
  return token
}

/**
 * Begins with an underscore, which text rarely ends with. Streamed text that ends with the start of a secret is
 * delayed.
 */
export function newToken(): string {
  return `_${randomBytes(32).toString('base64url')}`
}

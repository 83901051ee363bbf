import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { client } from './auth-schema.ts'
import type { Config } from './config.ts'
import { tokenRules } from './rules.ts'

/** The id of the client that holds the generated token. */
const OPERATOR_ID = 'operator'

/** Adds the operator as a client if it has a generated token, which is made at the first start. */
export function withOperator(config: Config): Config {
  const path = config.generatedTokenFile
  if (path === undefined) return config
  const token = readOrCreate(path)
  const [problem] = tokenRules(path, token)
  if (problem) throw new Error(`${problem}. Delete the file to have one generated`)
  const operator = { ...client.parse({ id: OPERATOR_ID, access: 'full' }), tokens: [token] }
  return { ...config, auth: { ...config.auth, clients: [operator] } }
}

/** The token in a file that only its owner can read, made if there is none. */
export function readOrCreate(path: string): string {
  const stored = existsSync(path) ? readFileSync(path, 'utf8').trim() : ''
  if (stored !== '') return stored
  const token = newToken()
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, `${token}\n`, { mode: 0o600, flush: true })
  return token
}

/** Streamed text that ends as a secret begins is held back, so it begins as text seldom ends. */
export function newToken(): string {
  return `_${randomBytes(32).toString('base64url')}`
}

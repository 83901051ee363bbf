import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Config } from './config.ts'

/** The id of the client that holds the generated token. */
export const OPERATOR_ID = 'operator'

export function tokenFile({ dataDirectory }: Pick<Config, 'dataDirectory'>): string {
  return join(dataDirectory, 'token')
}

/** With no callers configured, there is one: the operator, whose token is made at the first start. */
export function withOperator(config: Config): Config {
  const { auth, server } = config
  if (!server.enabled || auth.mode === 'none' || auth.tokens.length + auth.clients.length > 0) return config
  const operator = { id: OPERATOR_ID, access: 'full', token: operatorToken(config) } as const
  return { ...config, auth: { ...auth, clients: [operator] } }
}

function operatorToken(config: Config): string {
  const path = tokenFile(config)
  const stored = existsSync(path) ? readFileSync(path, 'utf8').trim() : ''
  if (stored !== '') return stored
  const token = randomBytes(32).toString('base64url')
  mkdirSync(config.dataDirectory, { recursive: true, mode: 0o700 })
  writeFileSync(path, `${token}\n`, { mode: 0o600, flush: true })
  return token
}

/** What must hold between settings, and between them and the environment. */
import { isInClear, isLoopback } from '../common/address.ts'
import { MIN_SECRET_LENGTH } from '../common/secrets.ts'
import { variable, type Environment } from './overrides.ts'
import type { Row } from './schema.ts'
import { token } from './values.ts'

export function brokenRules(row: Row, env: Environment): string[] {
  return [
    ...openDoorRules(row),
    ...replicaRules(row),
    ...clientRules(row, env),
    ...peerRules(row, env),
    ...demoRules(row, env),
  ]
}

/** The token that an entry gives, in place or by naming a variable. */
export function tokenOf(entry: { token?: string | null; tokenEnv: string | null }, env: Environment) {
  return entry.token ?? (entry.tokenEnv === null ? null : (variable(env, entry.tokenEnv) ?? null))
}

/** A node that has no callers configured makes a token for its operator. */
export function generatesToken({ auth, server }: Row): boolean {
  return server.enabled && auth.mode === 'bearer' && !hasCallers(auth)
}

function hasCallers({ tokens, clients }: Row['auth']): boolean {
  return tokens.length + clients.length > 0
}

function* openDoorRules({ auth, server }: Row) {
  if (auth.mode !== 'none') return
  if (!isLoopback(server.host) || server.publicUrl !== null) {
    yield 'auth.mode: takes none only with a loopback server.host and no server.publicUrl'
  }
  if (server.corsOrigins.includes('*')) {
    yield 'server.corsOrigins: takes * only with authentication, or any web page could run commands here'
  }
  if (hasCallers(auth)) {
    yield 'auth.mode: takes none only without auth.tokens and auth.clients, which it would never check'
  }
}

function* replicaRules(row: Row) {
  if (row.store.url !== null && generatesToken(row)) {
    yield (
      'store.url: goes only with auth.clients or auth.tokens, because each replica would generate another token. ' +
      "To keep a generated token's conversations, give it to a client with the id operator"
    )
  }
}

/** A coordinator would take the demo's answers for finished work. */
function* demoRules({ hub }: Row, env: Environment) {
  if (hub.nodeId !== null && variable(env, 'A2A_NODE_DEMO_MODEL') !== undefined) {
    yield "hub.nodeId: goes only with a real model, since the demo would complete the hub's tasks. Set DEEPSEEK_API_KEY"
  }
}

function* clientRules({ auth }: Row, env: Environment) {
  const ids = new Set<string>()
  const tokens = new Set<string | null>(auth.tokens)
  for (const [index, secret] of auth.tokens.entries()) yield* tokenRules(`auth.tokens[${index}]`, secret)
  for (const [index, client] of auth.clients.entries()) {
    const key = `auth.clients[${index}]`
    const secret = tokenOf(client, env)
    if ((client.token === null) === (client.tokenEnv === null)) yield `${key}: takes either token or tokenEnv`
    yield* variableRules(key, client.tokenEnv, env)
    if (secret !== null) yield* tokenRules(key, secret)
    if (ids.has(client.id)) yield `${key}.id: takes an id that no other client has`
    if (secret !== null && tokens.has(secret)) yield `${key}: takes a token that no other caller has`
    ids.add(client.id)
    tokens.add(secret)
  }
}

/** A shorter token is easy to guess, and too much like ordinary text to be masked. */
export function* tokenRules(key: string, secret: string) {
  if (secret.length < MIN_SECRET_LENGTH)
    yield `${key}: takes a token of at least ${MIN_SECRET_LENGTH} characters`
}

function* peerRules({ peers }: Row, env: Environment) {
  const names = new Set<string>()
  for (const [index, peer] of peers.entries()) {
    const key = `peers[${index}]`
    if ((peer.url === null) === (peer.nodeId === null)) yield `${key}: takes either url or nodeId`
    if (peer.tokenEnv !== null && peer.url === null) yield `${key}.tokenEnv: goes only with url`
    yield* variableRules(key, peer.tokenEnv, env)
    if (names.has(peer.name)) yield `${key}.name: takes a name that no other peer has`
    names.add(peer.name)
    if (peer.url !== null) yield* peerAddressRules(key, new URL(peer.url), peer)
  }
}

function* peerAddressRules(key: string, url: URL, { tokenEnv, allowInsecure }: Row['peers'][number]) {
  if (url.username || url.password) yield `${key}.url: takes no credentials; name a token in tokenEnv`
  if (isInClear(url) && tokenEnv !== null && !allowInsecure) {
    yield `${key}.url: takes https://, or its token would travel in clear; ${key}.allowInsecure allows that`
  }
}

// The name is not repeated, in case it is a token that was pasted under the wrong key.
function* variableRules(key: string, name: string | null, env: Environment) {
  if (name !== null && !token.safeParse(env[name]).success) {
    yield `${key}.tokenEnv: takes the name of a variable that is set to a token, without spaces`
  }
}

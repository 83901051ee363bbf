/** Checks that involve several settings, or settings and the environment. */
import { isInClear, isLoopback } from '../common/address.ts'
import { JWT_PREFIX } from '../common/roster.ts'
import { MIN_SECRET_LENGTH } from '../common/secrets.ts'
import { agentRules } from './agent-rules.ts'
import type { TokenSource } from './auth-schema.ts'
import { demoRules } from './demo.ts'
import { variable, type Environment } from './overrides.ts'
import type { Row } from './schema.ts'
import { token } from './values.ts'

export function brokenRules(row: Row, env: Environment): string[] {
  return [
    ...openDoorRules(row),
    ...replicaRules(row),
    ...clientRules(row, env),
    ...jwtRules(row),
    ...agentRules(row),
    ...peerRules(row, env),
    ...repositoryRules(row),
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

function hasCallers({ tokens, clients, jwt }: Row['auth']): boolean {
  return tokens.length + clients.length > 0 || jwt !== null
}

function* openDoorRules({ auth, server }: Row) {
  if (auth.mode !== 'none') return
  if (!isLoopback(server.host) || server.publicUrl !== null) {
    yield 'auth.mode: takes none only with a loopback server.host and no server.publicUrl'
  }
  if (server.corsOrigins.includes('*')) {
    yield 'server.corsOrigins: takes * only with authentication, or any web page could run commands here'
  }
  if (hasCallers(auth) || auth.metrics) {
    yield 'auth.mode: takes none only without auth.tokens, auth.clients, auth.jwt and auth.metrics, which it would never check'
  }
}

function* replicaRules(row: Row) {
  if (row.store.url !== null && generatesToken(row)) {
    yield (
      'store.url: goes only with auth.clients, auth.tokens or auth.jwt, because each replica would generate another token. ' +
      "To keep a generated token's conversations, give it to a client with the id operator"
    )
  }
}

function* clientRules({ auth }: Row, env: Environment) {
  const ids = new Set<string>()
  for (const [index, client] of auth.clients.entries()) {
    const key = `auth.clients[${index}]`
    yield* tokenSourceRules(key, client, env)
    if (ids.has(client.id)) yield `${key}.id: takes an id that no other client has`
    if (client.id.startsWith(JWT_PREFIX))
      yield `${key}.id: takes an id that does not begin with ${JWT_PREFIX}`
    ids.add(client.id)
  }
  if (auth.metrics) yield* tokenSourceRules('auth.metrics', auth.metrics, env)
}

function* tokenSourceRules(key: string, source: TokenSource, env: Environment) {
  const given = [source.token, source.tokenEnv, source.tokenFile].filter((value) => value !== null)
  if (given.length !== 1) yield `${key}: takes either token or tokenEnv or tokenFile`
  yield* variableRules(key, source.tokenEnv, env)
}

/** A short token is easy to guess, and looks too much like ordinary text to be masked. */
export function* tokenRules(key: string, secret: string) {
  if (!token.safeParse(secret).success)
    yield `${key}: takes a token of visible ASCII characters, without spaces`
  else if (secret.length < MIN_SECRET_LENGTH)
    yield `${key}: takes a token of at least ${MIN_SECRET_LENGTH} characters`
}

/** The keys must come over TLS, because anyone who could alter them in transit could pose as any caller. */
function* jwtRules({ auth: { jwt } }: Row) {
  if (!jwt) return
  if (jwt.issuer.includes('#')) yield 'auth.jwt.issuer: takes no #'
  const url = URL.parse(jwt.jwksUrl ?? jwt.issuer)
  if (url && /^https?:$/.test(url.protocol) && !isInClear(url) && !url.username && !url.password) return
  yield jwt.jwksUrl === null
    ? 'auth.jwt.issuer: takes an https:// URL, unless auth.jwt.jwksUrl is set'
    : 'auth.jwt.jwksUrl: takes an https:// URL without credentials, or http:// on loopback'
}

function* repositoryRules({ repositories, auth, hub }: Row) {
  const names = repositories.map(({ name }) => name)
  for (const [index, name] of names.entries()) {
    if (names.indexOf(name) < index)
      yield `repositories[${index}].name: takes a name that no other repository has`
  }
  const callers = auth.clients.map((client, index) => [`auth.clients[${index}]`, client] as const)
  for (const [key, caller] of [...callers, ['auth.jwt', auth.jwt] as const, ['hub', hub] as const]) {
    if (caller?.repositories?.some((name) => !names.includes(name)))
      yield `${key}.repositories: takes only names that are listed under repositories`
  }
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

// The error does not quote the name, in case it is a token that was pasted under the wrong key.
function* variableRules(key: string, name: string | null, env: Environment) {
  if (name !== null && !token.safeParse(env[name]).success) {
    yield `${key}.tokenEnv: takes the name of a variable that is set to a token, without spaces`
  }
}

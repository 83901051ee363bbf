/** Finds out who sent a request. */
import { hash } from 'node:crypto'
import type { Caller } from '../../../machines/vocabulary.ts'
import { isLoopback, withoutBrackets } from '../../common/address.ts'
import { nameOfAgent, type AgentId } from '../../common/agents.ts'
import { derived } from '../../common/derived.ts'
import type { Log } from '../../common/log.ts'
import { agentListsOf, allows, entryOf, rosterOf, type Roster } from '../../common/roster.ts'
import { Fault } from './fault.ts'
import { ProviderKeys } from './jwt/provider-keys.ts'
import { verifyJwt } from './jwt/verify.ts'
import type { DoorSettings } from './settings.ts'

/** Who sent a request. It becomes a `Caller` once the request's tenant and agent are known. */
export interface Identity extends Omit<Caller, 'tenant' | 'agent'> {
  /** The agents that the caller's JWT grants. Unset if it grants them all. */
  readonly agents?: readonly string[]
}

type Credentials = Partial<Record<'authorization' | 'host' | 'origin', string>>

/** Rejects with a `Fault` for a request that proves no identity. */
export type Authenticate = (credentials: Credentials) => Promise<Identity>

const ANONYMOUS: Identity = { door: 'a2a', authenticated: false, id: '', access: 'full' }

export class Authenticator {
  readonly #settings: Pick<DoorSettings, 'auth' | 'server'>
  /** Keyed by the token's digest, so that the time a lookup takes reveals nothing about any token. */
  readonly #clients: () => ReadonlyMap<string, Identity>
  readonly #keys: () => ProviderKeys | undefined
  readonly #roster: () => Roster
  readonly #agentLists: () => ReadonlyMap<string, readonly string[]>

  constructor(settings: Pick<DoorSettings, 'auth' | 'server'>, log: Log) {
    const { auth } = settings
    this.#settings = settings
    this.#clients = derived(
      () => auth.clients,
      (clients) =>
        new Map(
          clients.flatMap(({ tokens, id, access }) =>
            tokens.map((token) => [digestOf(token), identityOf({ id, access })]),
          ),
        ),
    )
    // The cached keys survive a save that does not change the provider, which may be down just then.
    this.#keys = derived(
      () => [auth.jwt?.issuer, auth.jwt?.jwksUrl],
      () => (auth.jwt ? new ProviderKeys(auth.jwt, log) : undefined),
    )
    this.#roster = derived(
      () => [auth.clients, auth.jwt],
      () => rosterOf(auth),
    )
    this.#agentLists = derived(this.#roster, () => agentListsOf(auth))
  }

  async identify(credentials: Credentials): Promise<Identity> {
    const { auth, server } = this.#settings
    if (auth.mode === 'none') return admitLocal(credentials, server.corsOrigins)
    const token = tokenIn(credentials)
    if (!token)
      throw new Fault('UNAUTHENTICATED', 'send a token in the header "Authorization: Bearer <token>"')
    const client = this.#clients().get(digestOf(token))
    if (client) return client
    if (this.isScraper(credentials)) throw new Fault('PERMISSION_DENIED', 'this token is for /metrics alone')
    if (auth.jwt && token.split('.').length === 3)
      return identityOf(await verifyJwt(token, auth.jwt, this.#keys()!))
    throw new Fault('UNAUTHENTICATED', 'the bearer token is not one that this node knows')
  }

  isScraper(credentials: Credentials): boolean {
    const digest = digestOf(tokenIn(credentials) ?? '')
    return this.#settings.auth.metricsTokens.some((token) => digestOf(token) === digest)
  }

  /**
   * Checks the caller's access again just before its request runs. It may have been revoked while the body
   * arrived.
   */
  confirm({ authenticated, id, access, agents }: Identity, agent: AgentId): void {
    if (authenticated && !allows(this.#roster(), id, access))
      throw new Fault('UNAUTHENTICATED', "the caller's access has been revoked")
    const name = nameOfAgent(agent)
    if ([agents, this.#agentLists().get(entryOf(id))].some((list) => list && !list.includes(name)))
      throw new Fault('PERMISSION_DENIED', `this caller may not call the agent "${name}"`)
  }
}

function identityOf(proven: Pick<Identity, 'id' | 'access' | 'agents'>): Identity {
  return { door: 'a2a', authenticated: true, ...proven }
}

function tokenIn({ authorization = '' }: Credentials): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1]
}

function digestOf(token: string): string {
  return hash('sha256', token)
}

/**
 * Admits a request when authentication is off. A web page can reach loopback too, by a cross-origin request or
 * by DNS rebinding, so `Origin` and `Host` are checked.
 */
function admitLocal({ host = '', origin }: Credentials, corsOrigins: readonly string[]): Identity {
  const url = URL.parse(`http://${host}`)
  if (!url || !isLoopback(withoutBrackets(url.hostname))) {
    throw new Fault(
      'PERMISSION_DENIED',
      'without authentication, the Host header must name a loopback address',
    )
  }
  if (origin !== undefined && URL.parse(origin)?.host !== url.host && !corsOrigins.includes(origin)) {
    throw new Fault(
      'PERMISSION_DENIED',
      "without authentication, a page's origin must be in server.corsOrigins",
    )
  }
  return ANONYMOUS
}

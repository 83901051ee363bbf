/** Finds out who sent a request. */
import { hash, timingSafeEqual } from 'node:crypto'
import type { Caller } from '../../../machines/vocabulary.ts'
import { isLoopback, withoutBrackets } from '../../common/address.ts'
import { derived } from '../../common/derived.ts'
import { Fault } from './fault.ts'
import type { AuthSettings, ServerSettings } from './settings.ts'

/** A caller before its request has named a tenant. */
export type Identity = Omit<Caller, 'tenant'>

type Credentials = Partial<Record<'authorization' | 'host' | 'origin', string>>

/** Throws a `Fault` for a request that proves no identity. */
export type Authenticate = (credentials: Credentials) => Identity

const ANONYMOUS: Identity = { door: 'a2a', authenticated: false, id: '', access: 'full' }

export function authenticator(settings: AuthSettings, server: ServerSettings): Authenticate {
  return settings.mode === 'none'
    ? (credentials) => admitLocal(credentials, server.corsOrigins)
    : bearerAuthenticator(settings)
}

function bearerAuthenticator(settings: AuthSettings): Authenticate {
  const known = derived(
    () => settings.clients,
    (clients) =>
      clients.map(({ token, id, access }) => ({
        digest: digestOf(token),
        identity: { door: 'a2a', authenticated: true, id, access } satisfies Identity,
      })),
  )
  return ({ authorization = '' }) => {
    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1]
    if (!token)
      throw new Fault('UNAUTHENTICATED', 'send a token in the header "Authorization: Bearer <token>"')
    const digest = digestOf(token)
    // Digests have one length and every one is compared, so the time taken says nothing about any token.
    const [match] = known().filter((caller) => timingSafeEqual(caller.digest, digest))
    if (!match) throw new Fault('UNAUTHENTICATED', 'the bearer token is not one that this node knows')
    return match.identity
  }
}

function digestOf(token: string): Buffer {
  return hash('sha256', token, 'buffer')
}

/** A web page can reach loopback too: by a cross-origin request, or under a name that it rebinds. */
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

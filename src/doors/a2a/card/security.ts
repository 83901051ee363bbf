/** The card's security schemes. A caller needs to satisfy only one of them. */
import { discoveryUrlOf } from '../jwt/provider-keys.ts'
import type { AuthSettings, JwtSettings } from '../settings.ts'

/** A placeholder scope, since a signed card must not contain an empty list. */
const SCOPES = ['a2a']

interface Scheme {
  readonly name: string
  readonly scopes: readonly string[]
  readonly current: object
  /** The scheme in v0.3's form. */
  readonly legacy: object
}

export function securityOf(auth: AuthSettings) {
  if (auth.mode === 'none') return undefined
  const schemes = schemesOf(auth)
  return {
    securitySchemes: Object.fromEntries(schemes.map(({ name, current }) => [name, current])),
    securityRequirements: schemes.map(({ name, scopes }) => ({ schemes: { [name]: { list: scopes } } })),
  }
}

export function legacySecurityOf(auth: AuthSettings) {
  if (auth.mode === 'none') return undefined
  const schemes = schemesOf(auth)
  return {
    securitySchemes: Object.fromEntries(
      schemes.map(({ name, current, legacy }) => [name, { ...current, ...legacy }]),
    ),
    security: schemes.map(({ name, scopes }) => ({ [name]: scopes })),
    supportsAuthenticatedExtendedCard: true,
  }
}

function schemesOf({ jwt }: AuthSettings): Scheme[] {
  return [bearer('bearer'), ...(jwt ? [jwtScheme(jwt)] : [])]
}

function bearer(name: string, details?: object): Scheme {
  const fields = { scheme: 'Bearer', ...details }
  return {
    name,
    scopes: SCOPES,
    current: { httpAuthSecurityScheme: fields },
    legacy: { type: 'http', ...fields },
  }
}

/** A provider that needs `jwksUrl` may have no discovery document, so it is described as a plain bearer scheme. */
function jwtScheme({ issuer, audience, jwksUrl }: JwtSettings): Scheme {
  if (jwksUrl !== null)
    return bearer('jwt', { bearerFormat: 'JWT', description: `From ${issuer}, for ${audience}.` })
  const fields = { openIdConnectUrl: discoveryUrlOf(issuer) }
  const legacy = { type: 'openIdConnect', ...fields }
  return { name: 'jwt', scopes: ['openid'], current: { openIdConnectSecurityScheme: fields }, legacy }
}

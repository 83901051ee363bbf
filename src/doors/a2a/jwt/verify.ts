/** Verifies an identity provider's tokens. */
import { decodeJwt, errors, jwtVerify, type JWSHeaderParameters, type JWTPayload } from 'jose'
import { isMapping } from '../../../common/json.ts'
import { highest, jwtCallerId } from '../../../common/roster.ts'
import { Fault } from '../fault.ts'
import type { JwtSettings } from '../settings.ts'
import type { ProviderKeys } from './provider-keys.ts'

/** Allows for a provider whose clock is ahead of ours. It does not extend a token's expiry. */
const CLOCK_SKEW_SECONDS = 60
/** OpenID Connect's limit. The subject is part of the caller's id, which is stored, indexed and printed. */
const SUBJECT = /^[^\p{Cc}\p{Cs}]{1,255}$/u

/** Throws a `Fault` unless the provider issued the token for this node and it has not expired. */
export async function verifyJwt(token: string, settings: JwtSettings, keys: ProviderKeys) {
  const claims = await claimsOf(token, settings, keys).catch((error: unknown) => {
    throw error instanceof errors.JOSEError ? refused(error.message) : error
  })
  if (claims.exp! * 1000 <= Date.now()) throw refused('it has expired')
  if (typeof claims.sub !== 'string' || !SUBJECT.test(claims.sub))
    throw refused('its "sub" must be 1 to 255 characters, none of them a control character')
  return { id: jwtCallerId(settings.issuer, claims.sub), ...grantedTo(claims, settings) }
}

async function claimsOf(token: string, { issuer, audience }: JwtSettings, keys: ProviderKeys) {
  // The issuer is checked first, so that another issuer's token never causes a fetch of the provider's keys.
  if (decodeJwt(token).iss !== issuer) throw refused('it is from another issuer')
  const options = { issuer, audience, requiredClaims: ['exp'], clockTolerance: CLOCK_SKEW_SECONDS }
  // A key set holds public keys only, so neither an unsigned token nor one with a shared secret finds a key.
  return (await jwtVerify(token, (header: JWSHeaderParameters) => keys.keyFor(header), options)).payload
}

function grantedTo(claims: JWTPayload, { grants, agents }: JwtSettings) {
  const matches = grants.filter(({ claim, value }) => valuesOf(claims, claim).includes(value))
  return {
    access: highest(matches.map(({ access }) => access)),
    agents: agents?.concat(matches.flatMap((grant) => grant.agents)),
  }
}

/** A name with dots is tried first as one claim, such as a URL, and then as a path, such as `realm_access.roles`. */
function valuesOf(claims: JWTPayload, name: string): string[] {
  const path = Object.hasOwn(claims, name) ? [name] : name.split('.')
  const found = path.reduce<unknown>((value, key) => (isMapping(value) ? value[key] : undefined), claims)
  // Only scopes are a space-separated list. In any other claim, a space is part of the value.
  if (typeof found === 'string' && (name === 'scope' || name === 'scp')) return found.split(' ')
  return [found].flat().flatMap((each) => (/^(string|number|boolean)$/.test(typeof each) ? String(each) : []))
}

function refused(reason: string): Fault {
  return new Fault('UNAUTHENTICATED', `the bearer token is not a JWT that this node takes: ${reason}`)
}

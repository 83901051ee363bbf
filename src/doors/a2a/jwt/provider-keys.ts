/** An identity provider's public keys. While the provider is down, the keys that were fetched last stay in use. */
import { setTimeout as sleep } from 'node:timers/promises'
import { createLocalJWKSet, errors, type CryptoKey, type JSONWebKeySet, type JWSHeaderParameters } from 'jose'
import { z } from 'zod'
import { isInClear } from '../../../common/address.ts'
import { describeError } from '../../../common/errors.ts'
import type { Log } from '../../../common/log.ts'
import { Fault } from '../fault.ts'
import type { JwtSettings } from '../settings.ts'

const TIMING = {
  /** After this long, the next token makes the node fetch the keys again, in case one was withdrawn. */
  maxAgeMs: 300_000,
  /** How long that token waits for the new keys before the cached ones are used. */
  patienceMs: 1000,
  /** The least time between two fetches, so that tokens with made-up key ids cannot flood the provider. */
  spacingMs: 2000,
  timeoutMs: 5000,
}

const discovered = z.object({ issuer: z.string(), jwks_uri: z.url({ protocol: /^https?$/ }) })

export function discoveryUrlOf(issuer: string): string {
  return `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`
}

export class ProviderKeys {
  readonly #provider: Pick<JwtSettings, 'issuer' | 'jwksUrl'>
  readonly #log: Log
  readonly #timing: typeof TIMING
  #find = createLocalJWKSet({ keys: [] })
  #askedAt = -Infinity
  /** Resolves to whether the provider answered. */
  #fetching: Promise<boolean> | undefined

  constructor(provider: Pick<JwtSettings, 'issuer' | 'jwksUrl'>, log: Log, timing?: Partial<typeof TIMING>) {
    this.#provider = provider
    this.#log = log
    this.#timing = { ...TIMING, ...timing }
  }

  /** The key that a token's header names. An unknown key may be new, so the keys are then fetched again. */
  async keyFor(header: JWSHeaderParameters): Promise<CryptoKey> {
    const { maxAgeMs, patienceMs } = this.#timing
    try {
      const known = await this.#find(header)
      if (performance.now() - this.#askedAt < maxAgeMs) return known
      await Promise.race([this.#refresh(), sleep(patienceMs, undefined, { ref: false })])
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error
      if (!(await this.#refresh()))
        throw new Fault('UNAVAILABLE', "the identity provider's keys cannot be fetched. Try again later")
    }
    return this.#find(header)
  }

  #refresh(): Promise<boolean> {
    return (this.#fetching ??= this.#fetchKeys().finally(() => (this.#fetching = undefined)))
  }

  async #fetchKeys(): Promise<boolean> {
    const waitMs = this.#askedAt + this.#timing.spacingMs - performance.now()
    if (waitMs > 0) await sleep(waitMs)
    this.#askedAt = performance.now()
    try {
      const url = this.#provider.jwksUrl ?? (await this.#discover())
      this.#find = createLocalJWKSet((await this.#get(url)) as JSONWebKeySet)
      return true
    } catch (error) {
      this.#log.warn("could not fetch the identity provider's keys", { error: describeError(error) })
      return false
    }
  }

  async #discover(): Promise<string> {
    const url = discoveryUrlOf(this.#provider.issuer)
    const { data } = discovered.safeParse(await this.#get(url))
    if (!data) throw new Error(`${url} names no issuer and jwks_uri`)
    if (data.issuer !== this.#provider.issuer)
      throw new Error(`the provider calls itself ${data.issuer}, which auth.jwt.issuer must match exactly`)
    if (isInClear(new URL(data.jwks_uri))) throw new Error(`${url} names a jwks_uri that is not https://`)
    return data.jwks_uri
  }

  async #get(url: string): Promise<unknown> {
    // A redirect could lead away from https://.
    const response = await fetch(url, {
      redirect: 'error',
      signal: AbortSignal.timeout(this.#timing.timeoutMs),
    })
    if (response.ok) return response.json()
    await response.body?.cancel()
    throw new Error(`${url} answered ${response.status}`)
  }
}

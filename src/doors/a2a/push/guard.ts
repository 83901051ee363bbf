/** Keeps webhooks away from the node's own networks, unless the operator has listed the host. */
import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import { isIP, type LookupFunction } from 'node:net'
import { callbackify } from 'node:util'
import ipaddr from 'ipaddr.js'
import { withoutBrackets } from '../../../common/address.ts'
import { derived } from '../../../common/derived.ts'
import { invalid } from '../fault.ts'

type Resolver = (hostname: string) => Promise<LookupAddress[]>

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3')

export class Guard {
  readonly #allowed: () => ReadonlySet<string>
  readonly #resolve: Resolver

  constructor(
    allowHosts: () => readonly string[],
    resolve: Resolver = (name) => lookup(name, { all: true }),
  ) {
    this.#allowed = derived(allowHosts, (hosts) => new Set(hosts.map(normalise)))
    this.#resolve = resolve
  }

  /** Refuses what is wrong with the URL itself. A name is judged by `lookup`, each time it is used. */
  check(address: string): URL {
    const url = URL.parse(address)
    if (!url || !/^https?:$/.test(url.protocol)) throw invalid("a webhook's url must be an http or https URL")
    if (url.username || url.password)
      throw invalid("a webhook's credentials go in authentication, not in its url")
    const host = normalise(url.hostname)
    const isRefused = isIP(host) ? !isPublic(host) : /(^|\.)localhost$/.test(host)
    if (isRefused && !this.#allowed().has(host)) throw refused()
    return url
  }

  /** The connection goes to the very addresses that were checked, so a name cannot change in between. */
  readonly lookup: LookupFunction = (hostname, _options, done) => {
    callbackify(() => this.#addressesOf(hostname))((error, addresses) => done(error, addresses))
  }

  /** What a proxy is asked to connect to. It would look a name up again, so it is given the address that was checked. */
  async destinationOf({ hostname }: URL): Promise<string> {
    const host = withoutBrackets(hostname)
    if (isIP(host) || this.#allowed().has(normalise(host))) return host
    const addresses = await this.#addressesOf(host)
    // Not every proxy can reach IPv6.
    return addresses.reduce((best, other) => (other.family < best.family ? other : best)).address
  }

  async #addressesOf(hostname: string): Promise<LookupAddress[]> {
    const addresses = await this.#resolve(hostname)
    if (addresses.length === 0) throw new Error('the name has no address')
    const isAllowed = ({ address }: LookupAddress) =>
      isPublic(address) || this.#allowed().has(normalise(address))
    if (this.#allowed().has(normalise(hostname)) || addresses.every(isAllowed)) return addresses
    throw refused()
  }
}

function refused() {
  return invalid("a webhook may reach a private or loopback host only if it is in the node's push.allowHosts")
}

function normalise(hostname: string): string {
  const host = withoutBrackets(hostname).toLowerCase().replace(/\.$/, '')
  return isIP(host) ? ipaddr.process(host).toString() : host
}

function isPublic(address: string): boolean {
  const ip = ipaddr.process(address)
  return ip.range() === 'unicast' && (ip instanceof ipaddr.IPv4 || ip.match(GLOBAL_UNICAST))
}

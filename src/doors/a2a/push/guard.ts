/** Keeps webhooks away from the node's own networks, unless the operator has listed the host. */
import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import { isIP, type LookupFunction } from 'node:net'
import { callbackify } from 'node:util'
import ipaddr from 'ipaddr.js'
import { normaliseHost, withoutBrackets } from '../../../common/address.ts'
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
    this.#allowed = derived(allowHosts, (hosts) => new Set(hosts.map(normaliseHost)))
    this.#resolve = resolve
  }

  /** Checks the URL itself. A host name's addresses are checked by `lookup`, each time a connection is made. */
  check(address: string): URL {
    const url = URL.parse(address)
    if (!url || !/^https?:$/.test(url.protocol)) throw invalid("a webhook's url must be an http or https URL")
    if (url.username || url.password)
      throw invalid("a webhook's credentials go in authentication, not in its url")
    const host = normaliseHost(url.hostname)
    const isRefused = isIP(host) ? !isPublic(host) : /(^|\.)localhost$/.test(host)
    if (isRefused && !this.#allowed().has(host)) throw refused()
    return url
  }

  /**
   * A DNS lookup that checks its results. The connection uses those same addresses, so DNS rebinding cannot get
   * past it.
   */
  readonly lookup: LookupFunction = (hostname, _options, done) => {
    callbackify(() => this.#addressesOf(hostname))((error, addresses) => done(error, addresses))
  }

  /** The host to give a proxy. A proxy would resolve a name again, so it gets an address that has been checked. */
  async destinationOf({ hostname }: URL): Promise<string> {
    const host = withoutBrackets(hostname)
    if (isIP(host) || this.#allowed().has(normaliseHost(host))) return host
    const addresses = await this.#addressesOf(host)
    // Prefer IPv4, since not every proxy can reach IPv6.
    return addresses.reduce((best, other) => (other.family < best.family ? other : best)).address
  }

  async #addressesOf(hostname: string): Promise<LookupAddress[]> {
    const addresses = await this.#resolve(hostname)
    if (addresses.length === 0) throw new Error('the name has no address')
    const isAllowed = ({ address }: LookupAddress) =>
      isPublic(address) || this.#allowed().has(normaliseHost(address))
    if (this.#allowed().has(normaliseHost(hostname)) || addresses.every(isAllowed)) return addresses
    throw refused()
  }
}

function refused() {
  return invalid("a webhook may reach a private or loopback host only if it is in the node's push.allowHosts")
}

function isPublic(address: string): boolean {
  const ip = ipaddr.process(address)
  return ip.range() === 'unicast' && (ip instanceof ipaddr.IPv4 || ip.match(GLOBAL_UNICAST))
}

/** Decides where a sandbox may connect to. */
import { lookup } from 'node:dns/promises'
import { isIP } from 'node:net'
import { networkInterfaces } from 'node:os'
import ipaddr from 'ipaddr.js'
import { normaliseHost } from '../../common/address.ts'

export class ForbiddenHost extends Error {}

export interface HostRules {
  readonly allowHosts: readonly string[]
  /** Ports of this machine that no entry opens. */
  readonly closedPorts: readonly number[]
}

const WEB_PORTS = [80, 443]
const PRIVATE_RANGES = new Set(['private', 'uniqueLocal', 'carrierGradeNat'])

/**
 * Checks a host and returns the addresses to connect to, so that DNS cannot change them after the check. A name
 * that is not listed is never looked up, since the DNS query alone could carry data out.
 */
export async function allowedAddresses(
  { allowHosts, closedPorts }: HostRules,
  hostname: string,
  port: number,
  resolve = (name: string) => lookup(name, { all: true }),
) {
  const host = normaliseHost(hostname)
  const listed = allowHosts.map(parseEntry).flatMap((entry) => (entry.ports.includes(port) ? entry.host : []))
  const isNamed = listed.includes(host)
  const isInDomain =
    !isIP(host) && listed.some((each) => each.startsWith('*.') && host.endsWith(each.slice(1)))
  if (!isNamed && !isInDomain)
    throw new ForbiddenHost(`${host}:${port} is not in the node's sandbox.allowHosts`)

  const addresses = await resolve(host)
  for (const { address } of addresses) {
    const ip = ipaddr.process(address)
    const isOwn = isOwnAddress(ip)
    if (isOwn && closedPorts.includes(port))
      throw new ForbiddenHost(`${host}:${port} is never open to a sandbox`)
    // Whoever owns a name chooses its address, and anybody may own a name under a listed domain.
    const isExpected = ip.range() === 'unicast' || (isNamed && PRIVATE_RANGES.has(ip.range()))
    if ((isOwn || !isExpected) && !listed.includes(ip.toString())) {
      throw new ForbiddenHost(`${host} has a local address, which sandbox.allowHosts must list as well`)
    }
  }
  return addresses
}

function parseEntry(entry: string): { host: string; ports: number[] } {
  const [, host = entry, port] = /^(.*):(\d+)$/u.exec(entry) ?? []
  return { host: normaliseHost(host), ports: port ? [Number(port)] : WEB_PORTS }
}

function isOwnAddress(ip: ipaddr.IPv4 | ipaddr.IPv6): boolean {
  if (ip.range() === 'loopback' || ip.range() === 'unspecified') return true
  const own = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? [])
  return own.some(({ address }) => normaliseHost(address) === ip.toString())
}

/** Host names and addresses. An IPv6 address has brackets inside a URL, and none anywhere else. */
import { isIP, isIPv6 } from 'node:net'
import ipaddr from 'ipaddr.js'

export function authorityOf(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`
}

export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, '$1')
}

/** One spelling for each host: lower case, no brackets or final dot, and an IP address in its canonical form. */
export function normaliseHost(hostname: string): string {
  const host = withoutBrackets(hostname).toLowerCase().replace(/\.$/, '')
  return isIP(host) ? ipaddr.process(host).toString() : host
}

/** A wildcard address listens on every interface, but a client cannot connect to it. */
export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::'
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (ipaddr.isValid(host) && ipaddr.process(host).range() === 'loopback')
}

/** Whether a credential sent to this URL would cross the network unencrypted. */
export function isInClear({ protocol, hostname }: URL): boolean {
  return protocol === 'http:' && !isLoopback(withoutBrackets(hostname))
}

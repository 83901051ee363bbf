/** IPv6 addresses stand in brackets inside a URL, and without them everywhere else. */
import { isIPv6 } from 'node:net'
import ipaddr from 'ipaddr.js'

export function authorityOf(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`
}

export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, '$1')
}

/** It stands for all of the machine's addresses, and no client can dial it. */
export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::'
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (ipaddr.isValid(host) && ipaddr.process(host).range() === 'loopback')
}

/** Whether others on the network could read a credential that is sent there. */
export function isInClear({ protocol, hostname }: URL): boolean {
  return protocol === 'http:' && !isLoopback(withoutBrackets(hostname))
}

/** IPv6 addresses stand in brackets inside a URL, and without them everywhere else. */
import { isIPv6 } from 'node:net'

export function authorityOf(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`
}

export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[(.*)\]$/, '$1')
}

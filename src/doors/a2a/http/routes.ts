/** Finds the operation that an HTTP+JSON request names, and gathers its parameters. */
import { match } from 'path-to-regexp'
import { Fault, invalid } from '../fault.ts'

export interface Address {
  readonly verb: string | undefined
  readonly path: string
  readonly query: object
}

type Operation = readonly [verb: string, path: string, method: string]

/** The first match wins. */
export function routeTable(prefix: string, operations: readonly Operation[]) {
  const routes = operations.map(([verb, path, method]) => ({
    verb,
    method,
    matches: match(prefix + path, { decode, sensitive: true }),
  }))
  return ({ verb, path, query }: Address, body: unknown = {}): { method: string; params: object } => {
    if (typeof body !== 'object' || Array.isArray(body)) throw invalid('the body must be an object')
    for (const route of routes) {
      const found = route.verb === verb && route.matches(path)
      if (found) return { method: route.method, params: { ...query, ...body, ...found.params } }
    }
    throw new Fault(
      'METHOD_NOT_FOUND',
      'no operation has this method and path. Post JSON-RPC to /, or see /.well-known/agent-card.json',
    )
  }
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment)
  } catch {
    throw invalid('the path is not properly percent-encoded')
  }
}

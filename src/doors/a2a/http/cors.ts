/** Which web pages may read the door's responses. No cookie is ever used, so none is ever allowed. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { Fault } from '../fault.ts'

const PREFLIGHT_MAX_AGE_S = 600

export function isPreflight({ method, headers }: IncomingMessage): boolean {
  return method === 'OPTIONS' && headers['access-control-request-method'] !== undefined
}

/** Lets any web page read the response. Only for content that is public, and the same for everybody. */
export function allowAnyOrigin(response: ServerResponse): void {
  allow(response, '*')
}

export function allowListedOrigin(
  { headers: { origin } }: IncomingMessage,
  response: ServerResponse,
  origins: readonly string[],
): void {
  if (origins.length === 0) return
  response.setHeader('vary', 'Origin')
  if (origin !== undefined && (origins.includes(origin) || origins.includes('*'))) allow(response, origin)
}

/** A preflight carries no token, so its origin alone decides. */
export function answerPreflight({ headers }: IncomingMessage, response: ServerResponse): void {
  if (!response.hasHeader('access-control-allow-origin')) {
    throw new Fault('PERMISSION_DENIED', "the page's origin is not in server.corsOrigins")
  }
  response.writeHead(204, {
    'access-control-allow-methods': 'GET, POST, DELETE',
    'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
    'access-control-max-age': String(PREFLIGHT_MAX_AGE_S),
  })
  response.end()
}

function allow(response: ServerResponse, origin: string): void {
  response.setHeader('access-control-allow-origin', origin)
  response.setHeader(
    'access-control-expose-headers',
    'Content-Disposition, Content-Range, ETag, Retry-After, WWW-Authenticate',
  )
}

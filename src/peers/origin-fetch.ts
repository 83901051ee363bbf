/** The `fetch` for one peer. Whatever a card or a redirect says, it talks to the configured origin alone. */
import type { TraceContext } from '../../machines/vocabulary.ts'
import type { Clock } from '../common/clock.ts'
import { describeError, firstOfErrors } from '../common/errors.ts'
import { MAX_REPLY_BYTES, Refused, tooLarge, PeerUnreachable } from './transport.ts'
import { untimedFetch } from './untimed-fetch.ts'

const MAX_REDIRECTS = 3
const REDIRECTS = new Set([301, 302, 303, 307, 308])
const TRANSIENT_STATUSES = new Set([408, 429, 502, 503, 504])

export interface OriginOptions {
  readonly url: string
  readonly token: string | null
  readonly trace?: TraceContext
  readonly clock: Clock
  readonly fetch?: typeof fetch | undefined
}

export function originFetch({
  url,
  token,
  trace,
  clock,
  fetch = untimedFetch,
}: OriginOptions): typeof globalThis.fetch {
  const { origin } = new URL(url)

  async function request(target: URL, init: RequestInit, redirectsLeft: number): Promise<Response> {
    if (target.origin !== origin) throw new Refused('it redirects to another origin than the configured one')
    const response = await fetch(target, init).catch((error: Error) => {
      // `fetch` only says "fetch failed". The reason is in the error's cause.
      throw new PeerUnreachable(describeError(firstOfErrors(error.cause ?? error)))
    })
    if (!REDIRECTS.has(response.status)) return checked(limited(response), init.method ?? 'GET', clock)
    await response.body?.cancel()
    if (redirectsLeft === 0) throw new Refused('it redirects too often')
    return request(new URL(response.headers.get('location') ?? '', target), init, redirectsLeft - 1)
  }

  return (input, init) => {
    const headers = new Headers(init?.headers)
    if (token) headers.set('authorization', `Bearer ${token}`)
    if (trace) headers.set('traceparent', trace.traceparent)
    if (trace?.tracestate) headers.set('tracestate', trace.tracestate)
    // A card often gives an address that only works on the server itself, so only its path and query are used.
    const { pathname, search } = new URL(input instanceof Request ? input.url : input, origin)
    const target = Object.assign(new URL(origin), { pathname, search })
    return request(target, { ...init, headers, redirect: 'manual' }, MAX_REDIRECTS)
  }
}

async function checked(response: Response, method: string, clock: Clock): Promise<Response> {
  const { status } = response
  // A send that ends in a 500 may have run, so only a read is tried again after one.
  const isTransient = TRANSIENT_STATUSES.has(status) || (status === 500 && method === 'GET')
  if (status !== 401 && !isTransient) return response
  const detail = await response.text()
  if (status === 401) throw new Refused("it does not accept this node's token (HTTP 401)")
  throw new PeerUnreachable(`HTTP ${status} ${detail}`.trim(), retryAfterOf(response, clock))
}

/** The header holds seconds or a date. */
function retryAfterOf({ headers }: Response, clock: Clock): number | undefined {
  const value = headers.get('retry-after') ?? ''
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - clock.now()
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0)
}

function limited(response: Response): Response {
  let bytes = 0
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((bytes += chunk.length) > MAX_REPLY_BYTES) throw tooLarge()
      controller.enqueue(chunk)
    },
  })
  return new Response(response.body?.pipeThrough(meter), response)
}

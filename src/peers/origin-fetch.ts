/** The `fetch` for one peer. Whatever a card or a redirect says, it talks to the configured origin alone. */
import { describeError, firstOfErrors } from '../common/errors.ts'
import { MAX_REPLY_BYTES, tooLarge, Unreachable } from './transport.ts'

const MAX_REDIRECTS = 3
const REDIRECTS = new Set([301, 302, 303, 307, 308])
const PASSING_FAULTS = new Set([408, 429, 502, 503, 504])

export function originFetch(origin: string, token: string | null, closing: AbortSignal): typeof fetch {
  async function request(url: URL, init: RequestInit, redirectsLeft: number): Promise<Response> {
    if (url.origin !== origin) throw new Error('it redirects to another origin than the configured one')
    const response = await fetch(url, init).catch((error: Error) => {
      // `fetch` itself only says that it failed.
      throw new Unreachable(describeError(firstOfErrors(error.cause ?? error)))
    })
    if (!REDIRECTS.has(response.status)) return checked(limited(response))
    await response.body?.cancel()
    if (redirectsLeft === 0) throw new Error('it redirects too often')
    return request(new URL(response.headers.get('location') ?? '', url), init, redirectsLeft - 1)
  }

  return (input, init) => {
    const headers = new Headers(init?.headers)
    if (token) headers.set('authorization', `Bearer ${token}`)
    const signal = AbortSignal.any(init?.signal ? [init.signal, closing] : [closing])
    // A card often names its server by an address that only the server itself can use.
    const { pathname, search } = new URL(input instanceof Request ? input.url : input, origin)
    const url = Object.assign(new URL(origin), { pathname, search })
    return request(url, { ...init, headers, signal, redirect: 'manual' }, MAX_REDIRECTS)
  }
}

async function checked(response: Response): Promise<Response> {
  const { status } = response
  if (status !== 401 && !PASSING_FAULTS.has(status)) return response
  const detail = await response.text()
  if (status === 401) throw new Error("it does not accept this node's token (HTTP 401)")
  throw new Unreachable(`HTTP ${status} ${detail}`.trim())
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

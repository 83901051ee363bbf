/** An OTLP/HTTP collector on loopback, which keeps what it is sent. */
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { closeNow, listenOnLoopback } from '../../src/demo/loopback.ts'
import { cleanUp } from '../support/cleanup.ts'

export type Collector = Awaited<ReturnType<typeof startCollector>>

export async function startCollector() {
  const requests: { type?: string; path?: string; body: Buffer }[] = []
  const server = createServer((request, response) => {
    const keep = (body: Buffer) => {
      requests.push({ type: request.headers['content-type'], path: request.url, body })
      response.end()
    }
    // A node that is killed breaks its request off.
    buffer(request).then(keep, () => {})
  })
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`
  cleanUp(() => closeNow(server))

  return {
    url,
    requests,
    /** Those that were sent as JSON, with their attributes as an object. */
    get spans(): any[] {
      return requests
        .filter(({ type }) => type === 'application/json')
        .flatMap(({ body }) => JSON.parse(body.toString()).resourceSpans)
        .flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans))
        .map((span) => ({
          ...span,
          attributes: Object.fromEntries(
            span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]),
          ),
        }))
    },
  }
}

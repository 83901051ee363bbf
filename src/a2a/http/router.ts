/** Takes each HTTP request to the public pages, or through authentication and the limits to its operation. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { AGENT_CARD_PATH } from '@a2a-js/sdk'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Log } from '../../runtime/ports.ts'
import type { Identity, Credentials } from '../auth.ts'
import { Call } from '../call.ts'
import type { Cards } from '../card.ts'
import { Fault, toFault } from '../fault.ts'
import { checkNesting } from '../limits.ts'
import type { DoorSettings } from '../settings.ts'
import type { Binding } from './binding.ts'
import { JSON_TYPE, readJson } from './body.ts'
import type { Invoke } from './invoke.ts'
import { JsonRpcBinding } from './json-rpc.ts'
import { sendFault, sendResult, sendStream, sendText } from './respond.ts'
import { RestBinding } from './rest.ts'

export interface Site {
  readonly settings: DoorSettings
  readonly runtime: Runtime
  readonly log: Log
  /** Authenticates the caller and counts the request against its rate. */
  readonly admit: (credentials: Credentials) => Identity
  readonly invoke: Invoke
  readonly cards: () => Cards
  readonly metrics?: () => Promise<string>
}

interface Exchange {
  readonly request: IncomingMessage
  readonly response: ServerResponse
  readonly query: string
  readonly signal: AbortSignal
}

type Page = (site: Site, exchange: Exchange) => void | Promise<void>

const PAGES = new Map<string, Page>([
  [`/${AGENT_CARD_PATH}`, serveCard],
  ['/healthz', serveHealth],
  ['/metrics', serveMetrics],
])

/** Never rejects. */
export async function route(
  site: Site,
  request: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const [path = '', query = ''] = (request.url ?? '').split(/\?(.*)/)
  const exchange = { request, response, query, signal }
  const { method } = request
  const binding =
    path === '/' && method === 'POST' ? new JsonRpcBinding() : new RestBinding(request, path, query)
  const page = method === 'GET' || method === 'HEAD' ? PAGES.get(path) : undefined
  try {
    await (page ? page(site, exchange) : serveOperation(site, exchange, binding))
  } catch (error) {
    sendFault(response, binding, toFault(error, site.log))
  }
}

async function serveOperation(site: Site, exchange: Exchange, binding: Binding): Promise<void> {
  const { request, response, signal } = exchange
  const { limits, server } = site.settings
  const identity = site.admit(request.headers)
  const body = await readJson(request, limits.maxRequestBytes)
  const invocation = binding.open(body, requestedVersion(exchange))
  checkNesting(body)
  const lastEventId = request.headers['last-event-id']?.toString()
  const call = new Call({ identity, version: invocation.version, signal, lastEventId })
  const reply = await site.invoke(invocation, call)
  if (!(Symbol.asyncIterator in reply)) return sendResult(response, binding, reply.result)
  await sendStream(response, binding, {
    events: reply,
    call,
    heartbeatIntervalMs: server.heartbeatIntervalMs,
  })
}

function requestedVersion({ request, query }: Exchange): string | undefined {
  return (
    request.headers['a2a-version']?.toString() || (new URLSearchParams(query).get('A2A-Version') ?? undefined)
  )
}

function serveCard({ cards }: Site, { request, response }: Exchange): void {
  const { body, etag } = cards()
  response.setHeader('etag', etag).setHeader('cache-control', 'public, max-age=300')
  if (request.headers['if-none-match']?.includes(etag)) response.writeHead(304).end()
  else sendText(response, 200, JSON_TYPE, body)
}

function serveHealth({ runtime }: Site, { response }: Exchange): void {
  const { state, problem } = runtime.status()
  sendText(response, problem === undefined ? 200 : 503, JSON_TYPE, JSON.stringify({ state, problem }))
}

async function serveMetrics({ admit, metrics }: Site, { request, response }: Exchange): Promise<void> {
  const { access } = admit(request.headers)
  if (access !== 'full') throw new Fault('PERMISSION_DENIED', 'metrics are for callers with full access')
  if (!metrics) throw new Fault('METHOD_NOT_FOUND', 'this node serves no metrics')
  sendText(response, 200, 'text/plain; version=0.0.4; charset=utf-8', await metrics())
}

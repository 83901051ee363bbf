/** What the door serves beside A2A's operations. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { AgentId } from '../../../common/agents.ts'
import { mayBeLegacy } from '../call.ts'
import type { Cards } from '../card/cards.ts'
import { JWKS_PATH } from '../card/signer.ts'
import { Fault } from '../fault.ts'
import { FILE_PATH } from '../links.ts'
import { JSON_TYPE } from './body.ts'
import { serveFile, type FileSite } from './download.ts'
import { sendText } from './respond.ts'

export interface HttpSite extends FileSite {
  readonly cards: Cards
  /** Whether the request has the token of `auth.metrics`. */
  readonly isScraper: (headers: IncomingMessage['headers']) => boolean
  readonly metrics?: () => Promise<string>
}

export interface PageRequest {
  readonly request: IncomingMessage
  readonly response: ServerResponse
  /** The A2A version that the request names, unchecked. */
  readonly version: string | undefined
  /** The agent that its path names, unchecked. */
  readonly agent: AgentId
  /** Aborts when the connection is lost or the door closes. */
  readonly signal: AbortSignal
}

const CACHING = 'public, max-age=300'

/** Clients try the name of v0.2 too, and add the well-known path to a tenant's address or to the card's own. */
const CARD_PATH = /^\/$|^(?:\/.*\.well-known)?\/agent(?:-card)?\.json$/

export interface Page {
  /** Web pages of any origin may read this page. */
  readonly isPublic: boolean
  /** Set if the page needs no token. Requests of one kind share a pace. */
  readonly anonymousKind?: string
  serve(site: HttpSite, exchange: PageRequest): void | Promise<void>
}

const CARD: Page = { isPublic: true, anonymousKind: 'card', serve: serveCard }

const KEYS: Page = { isPublic: true, anonymousKind: 'keys', serve: serveKeys }

/** These pages are served only at the root, and not under each agent, so a proxy has just one path each to block. */
const ROOT_PAGES = new Map<string, Page>([
  ['/healthz', { isPublic: false, anonymousKind: 'health', serve: serveHealth }],
  ['/metrics', { isPublic: false, serve: serveMetrics }],
])

/** `path` is the part of `fullPath` that is within an agent's server. */
export function findPage(verb: string | undefined, path: string, fullPath: string): Page | undefined {
  if (verb !== 'GET' && verb !== 'HEAD') return undefined
  if (CARD_PATH.test(path)) return CARD
  const [, taskId, name] = FILE_PATH.exec(path) ?? []
  if (taskId && name)
    return { isPublic: false, serve: (site, exchange) => serveFile(site, { ...exchange, taskId, name }) }
  return path === JWKS_PATH ? KEYS : ROOT_PAGES.get(fullPath)
}

async function serveCard(
  { cards, settings }: HttpSite,
  { request, response, version, agent }: PageRequest,
): Promise<void> {
  const edition = mayBeLegacy(version) && settings.card.legacyFields ? 'compatible' : 'current'
  const { body, etag } = await cards.get(edition, request.headers.host, agent)
  response.setHeader('etag', etag).setHeader('last-modified', cards.lastModified)
  response.setHeader('cache-control', CACHING).setHeader('vary', 'A2A-Version')
  if (request.headers['if-none-match']?.includes(etag)) response.writeHead(304).end()
  else sendText(response, 200, JSON_TYPE, body)
}

function serveKeys({ cards }: HttpSite, { response }: PageRequest): void {
  response.setHeader('cache-control', CACHING)
  sendText(response, 200, 'application/jwk-set+json', JSON.stringify({ keys: cards.publicKeys }))
}

function serveHealth({ node }: HttpSite, { response }: PageRequest): void {
  const { state, problem } = node.status()
  sendText(response, problem === undefined ? 200 : 503, JSON_TYPE, JSON.stringify({ state, problem }))
}

async function serveMetrics(
  { gate, isScraper, metrics }: HttpSite,
  { request, response }: PageRequest,
): Promise<void> {
  const admission = isScraper(request.headers) ? undefined : await gate.admit(request.headers, request.socket)
  try {
    await admission?.paceQuery()
    if (admission && admission.identity.access !== 'full')
      throw new Fault('PERMISSION_DENIED', 'metrics are for auth.metrics and for callers with full access')
    if (!metrics) throw new Fault('METHOD_NOT_FOUND', 'this node serves no metrics')
    sendText(response, 200, 'text/plain; version=0.0.4; charset=utf-8', await metrics())
  } finally {
    admission?.release()
  }
}

/** Takes each HTTP request to its page, or through authentication and the limits to its operation. */
import { A2A_VERSION_HEADER } from '@a2a-js/sdk'
import { locateAgent } from '../agents.ts'
import { traceContextIn } from '../../../runtime/ports/tracer.ts'
import { Call, mayBeLegacy } from '../call.ts'
import { toFault } from '../fault.ts'
import type { Admission } from '../gate/gate.ts'
import { checkNesting } from '../limits.ts'
import type { ProtocolBinding } from './protocol-binding.ts'
import { readJson } from './body.ts'
import { allowAnyOrigin, allowListedOrigin, answerPreflight, isPreflight } from './cors.ts'
import { invoker } from './invoke.ts'
import { JsonRpcBinding } from './json-rpc.ts'
import { LegacyRestBinding, OLD_EXTENDED_CARD_PATH, OldExtendedCardBinding } from './legacy-rest.ts'
import type { RequestHandler } from './listener.ts'
import { findPage, type PageRequest, type HttpSite } from './pages.ts'
import { sendFault, sendResult, sendStream, sent } from './respond.ts'
import { RestBinding } from './rest.ts'
import type { Address } from './routes.ts'

export function router(site: HttpSite): RequestHandler {
  const { limits, server } = site.settings
  const invoke = invoker(site.handler)

  async function admit(exchange: PageRequest, binding: ProtocolBinding) {
    const { request, response, signal } = exchange
    const admission = await site.gate.admit(request.headers, request.socket)
    try {
      await operate(exchange, binding, admission)
    } catch (error) {
      if (!signal.aborted) await admission.paceQuery()
      sendFault(response, binding, toFault(error, site.log))
    }
    await sent(response, signal)
    admission.release()
  }

  async function operate(
    { request, response, version, agent, signal }: PageRequest,
    binding: ProtocolBinding,
    admission: Admission,
  ) {
    const { memory } = admission
    const { host, 'last-event-id': lastEventId } = request.headers
    const body = await readJson(request, limits.maxRequestBytes, admission)
    const invocation = binding.open(body, version)
    checkNesting(body)
    const call = new Call({
      ...admission,
      agent,
      version: invocation.version,
      signal,
      lastEventId: lastEventId?.toString(),
      host,
      trace: traceContextIn((name) => request.headers[name]),
      maxPageBytes: memory.maxPageBytes,
    })
    const reply = await invoke(invocation, call)
    if (!(Symbol.asyncIterator in reply)) return sendResult(response, binding, reply.result, memory)
    const { heartbeatIntervalMs } = server
    await sendStream(response, binding, { events: reply, call, memory, heartbeatIntervalMs })
  }

  return async (request, response, signal) => {
    const { method, url = '', headers } = request
    const { fullPath, agent, path, query } = parseUrl(url)
    const version = headers['a2a-version']?.toString() || query[A2A_VERSION_HEADER]
    const exchange = { request, response, version, agent, signal }
    const binding = bindingOf({ verb: method, path, query }, exchange)
    const asksFirst = isPreflight(request)
    const page = findPage(asksFirst ? headers['access-control-request-method'] : method, path, fullPath)
    try {
      if (page?.isPublic) allowAnyOrigin(response)
      else allowListedOrigin(request, response, server.corsOrigins)
      const anonymousKind = asksFirst ? 'preflight' : page?.anonymousKind
      if (anonymousKind) await site.gate.paceAnonymous(anonymousKind, request.socket)
      if (asksFirst) answerPreflight(request, response)
      else await (page ? page.serve(site, exchange) : admit(exchange, binding))
    } catch (error) {
      sendFault(response, binding, toFault(error, site.log))
    }
  }
}

function parseUrl(url: string) {
  // A client that adds a path to an address with a final slash doubles that slash.
  const [fullPath = '', search] = url.replace(/^\/+/, '/').split(/\?(.*)/)
  const query = search ? Object.fromEntries(new URLSearchParams(search)) : {}
  return { fullPath, query, ...locateAgent(fullPath) }
}

function bindingOf(address: Address, { request, version }: PageRequest): ProtocolBinding {
  if (address.path === '/' && address.verb === 'POST') return new JsonRpcBinding(request.headers, version)
  if (address.path === OLD_EXTENDED_CARD_PATH) return new OldExtendedCardBinding(address)
  // To a v1.0 client, `/v1` is a tenant like any other.
  if (address.path.startsWith('/v1/') && mayBeLegacy(version)) return new LegacyRestBinding(address)
  return new RestBinding(address, request.headers)
}

/** The gRPC binding: the SDK's services for both versions, with our admission, errors and back-pressure. */
import { once } from 'node:events'
import { promisify } from 'node:util'
import { LegacyA2AService, legacyGrpcService } from '@a2a-js/sdk/compat/v0_3/server/grpc'
import { encodeGrpcStatusDetails, GRPC_STATUS_DETAILS_BIN } from '@a2a-js/sdk/errors/grpc'
import type { A2ARequestHandler } from '@a2a-js/sdk/server'
import { A2AService, grpcService, UserBuilder } from '@a2a-js/sdk/server/grpc'
import * as grpc from '@grpc/grpc-js'
import { authorityOf } from '../../common/address.ts'
import { Call, parseVersion, type Version } from './call.ts'
import { interrupted, invalid, toFault, type Fault } from './fault.ts'
import { checkNesting } from './limits.ts'
import { CLOSE_WITHIN_MS, type Endpoint, type Listener, type Site } from './listener.ts'
import type { Events } from './tasks.ts'

type Stream = grpc.ServerWritableStream<unknown, unknown>
type Reply = grpc.sendUnaryData<unknown>
/** A streaming method has no `reply`, and the `stream` of a unary one cannot be written to. */
type Method = (stream: Stream, reply?: Reply) => Promise<void>

const SERVICES = [
  { version: '1.0', definition: A2AService, implement: grpcService },
  { version: '0.3', definition: LegacyA2AService, implement: legacyGrpcService },
] as const

export async function listenGrpc({ host, port, tls }: Endpoint, site: Site): Promise<Listener> {
  const server = new grpc.Server({
    // The library reads this for each call.
    get 'grpc.max_receive_message_length'() {
      return site.settings.limits.maxRequestBytes
    },
    'grpc.keepalive_time_ms': site.settings.server.heartbeatIntervalMs,
  })
  const underWay = new Set<AbortController>()

  for (const service of SERVICES) {
    const methodNamed = (name: string) => (stream: Stream, reply?: Reply) => {
      const request = new AbortController()
      underWay.add(request)
      stream.once('cancelled', () => request.abort())
      serve(site, service, name, { stream, reply, signal: request.signal })
        .catch((error: unknown) => refuse(toFault(error, site.log), stream, reply))
        .finally(() => underWay.delete(request))
    }
    const names = Object.keys(service.definition)
    server.addService(service.definition, Object.fromEntries(names.map((name) => [name, methodNamed(name)])))
  }

  const credentials = tls
    ? grpc.ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
    : grpc.ServerCredentials.createInsecure()
  return {
    port: await promisify(server.bindAsync.bind(server))(authorityOf(host, port), credentials),
    async close() {
      for (const request of underWay) request.abort()
      const cutOff = Promise.withResolvers<unknown>()
      const timer = setTimeout(cutOff.resolve, CLOSE_WITHIN_MS)
      server.tryShutdown(cutOff.resolve)
      await cutOff.promise
      clearTimeout(timer)
      server.forceShutdown()
    },
  }
}

async function serve(
  site: Site,
  { version, implement }: (typeof SERVICES)[number],
  name: string,
  { stream, reply, signal }: { stream: Stream; reply?: Reply; signal: AbortSignal },
): Promise<void> {
  const call = await admit(site, stream, version, signal)
  const methods = implement({
    requestHandler: paced(site.handler, stream, call),
    userBuilder: UserBuilder.noAuthentication,
    contextBuilder: () => call,
  }) as unknown as Record<string, Method>
  await methods[name]?.(stream, (error, result) => {
    // If the handler did not refuse the request, a translator did.
    if (error) refuse(call.fault ?? invalid(error.details ?? 'the request is malformed'), stream, reply)
    else reply?.(null, result)
  })
}

async function admit(site: Site, stream: Stream, version: Version, signal: AbortSignal): Promise<Call> {
  const header = (name: string) => stream.metadata.get(name)[0]?.toString()
  const identity = await site.admit({ authorization: header('authorization'), host: stream.getHost() })
  // The service says which version is spoken, so the header only has to name one that we know.
  parseVersion(header('a2a-version'))
  checkNesting(stream.request)
  return new Call({ identity, version, signal })
}

/** The SDK writes events as fast as it gets them, so it gets the next only once the last has gone out. */
function paced(handler: A2ARequestHandler, stream: Stream, call: Call): A2ARequestHandler {
  async function* pace(events: Events): Events {
    try {
      for await (const event of events) {
        yield event
        if (stream.writableNeedDrain) await once(stream, 'drain', { signal: call.signal })
      }
    } catch {
      // The handler has noted its fault on the call. Without one, the wait was cut short.
      refuse(call.fault ?? interrupted(), stream)
    }
  }
  return {
    ...handler,
    sendMessageStream: (request) => pace(handler.sendMessageStream(request, call)),
    resubscribe: (request) => pace(handler.resubscribe(request, call)),
  }
}

function refuse({ kind, message, reason }: Fault, stream: Stream, reply?: Reply): void {
  const code = grpc.status[kind.status]
  const metadata = new grpc.Metadata()
  metadata.set(GRPC_STATUS_DETAILS_BIN, encodeGrpcStatusDetails(code, message, reason))
  const status = { code, details: message, metadata }
  if (reply) reply(status)
  else stream.emit('error', status)
}

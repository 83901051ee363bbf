/** The SDK's gRPC services for both versions, with our limits, errors and back-pressure. */
import { LegacyA2AService, legacyGrpcService } from '@a2a-js/sdk/compat/v0_3/server/grpc'
import type { A2ARequestHandler } from '@a2a-js/sdk/server'
import { A2AService, grpcService, UserBuilder } from '@a2a-js/sdk/server/grpc'
import type { DescMethod, DescService } from '@bufbuild/protobuf'
import type * as grpc from '@grpc/grpc-js'
import { Refusal } from '../../../../machines/refusal.ts'
import { agentNamed } from '../../../common/agents.ts'
import { AGENT_METADATA } from '../agents.ts'
import { traceContextIn } from '../../../runtime/ports/tracer.ts'
import { Call, parseVersion, type Version } from '../call.ts'
import { Fault, invalid, toFault } from '../fault.ts'
import type { RequestMemory } from '../gate/request-memory.ts'
import { checkNesting } from '../limits.ts'
import { STALL_TIMEOUT_MS, type Site } from '../listener.ts'
import type { Events } from '../tasks.ts'
import { describeService } from './descriptors.ts'
import { EventWriter } from './event-writer.ts'
import type { GrpcExchange, Exchanges } from './exchanges.ts'
import { scanMessage } from './scan.ts'
import { CURRENT, LEGACY } from './schema.ts'
import { statusOf } from './transport.ts'

/** Clients refuse a reply of over 4 MiB unless they are told otherwise, and a page's size is only an estimate. */
const MAX_PAGE_BYTES = 3 * 1024 * 1024

/** grpc-js handles only bytes, so that a message's memory can be reserved before it is decoded or sent. */
type Stream = grpc.ServerWritableStream<Buffer, Buffer>
type Reply = grpc.sendUnaryData<Buffer>
const asIs = (bytes: Buffer) => bytes

/** What the SDK's methods use of a call. A streaming one has no `reply`, and a unary one writes nothing. */
type SdkMethod = (
  call: Pick<Stream, 'metadata' | 'sendMetadata'> & {
    request: unknown
    write(event: { payload: { value: object } }): void
    emit(event: 'error', status: Partial<grpc.StatusObject>): void
    end(): void
  },
  reply: grpc.sendUnaryData<unknown>,
) => Promise<void>

interface Service {
  readonly version: Version
  readonly definition: grpc.ServiceDefinition
  readonly descriptor: DescService
  readonly implement: (options: Parameters<typeof grpcService>[0]) => unknown
}

export const SERVICES: readonly Service[] = [
  { version: '1.0', schema: CURRENT, definition: A2AService, implement: grpcService } as const,
  { version: '0.3', schema: LEGACY, definition: LegacyA2AService, implement: legacyGrpcService } as const,
].map((service) => ({ ...service, descriptor: describeService(service.schema, service.definition) }))

interface Method {
  readonly service: Service
  readonly descriptor: DescMethod
  readonly codec: grpc.MethodDefinition<unknown, unknown>
}

export function addServices(server: grpc.Server, site: Site, exchanges: Exchanges): void {
  for (const service of SERVICES) {
    for (const descriptor of service.descriptor.methods) {
      const name = descriptor.localName
      const method = { service, descriptor, codec: service.definition[name] as Method['codec'] }
      const handle = (stream: Stream, reply?: Reply) => {
        const exchange = exchanges.find(stream.metadata)
        if (!exchange) return
        exchange.serving = serve(site, method, exchange, stream, reply).catch(async (error: unknown) => {
          if (!exchange.signal.aborted) await exchange.admission.paceQuery()
          const status = statusOf(toFault(error, site.log))
          if (reply) reply(status)
          else stream.emit('error', status)
        })
      }
      server.addService(
        { [name]: { ...method.codec, requestDeserialize: asIs, responseSerialize: asIs } },
        { [name]: handle },
      )
    }
  }
}

async function serve(
  site: Site,
  method: Method,
  exchange: GrpcExchange,
  stream: Stream,
  reply?: Reply,
): Promise<void> {
  const { service, descriptor, codec } = method
  const { admission, transport } = exchange
  const { memory, pace } = admission
  const call = callOf(method, exchange, stream)
  const events = new EventWriter(stream, exchange)
  const methods = service.implement({
    requestHandler: paced(site, events, call),
    userBuilder: UserBuilder.noAuthentication,
    contextBuilder: () => call,
  }) as Record<string, SdkMethod>

  await pace(stream.request.length)
  let outcome: { error?: Partial<grpc.StatusObject> | null; result?: unknown } = {}
  const sdkCall: Parameters<SdkMethod>[0] = {
    request: decode(stream.request, method, memory),
    metadata: stream.metadata,
    sendMetadata: (metadata) => stream.sendMetadata(metadata),
    write(event) {
      // In v0.3, a stream's last event has `final: true`. The SDK sets that only for terminal states.
      if (call.closesOnInput) Object.assign(event.payload.value, { final: true })
      events.write(codec.responseSerialize(event))
    },
    emit: (_, error) => void (outcome = { error }),
    end() {},
  }
  await methods[descriptor.localName]?.(sdkCall, (error, result) => void (outcome = { error, result }))
  // An error that did not come from our handler came from the SDK's translation of the request.
  if (outcome.error) throw call.fault ?? invalid(outcome.error.details ?? 'the request is malformed')
  if (!reply) return void stream.end()
  const bytes = codec.responseSerialize(outcome.result)
  memory.sending(bytes.length)
  transport.setTimeout(STALL_TIMEOUT_MS, () => transport.destroy())
  reply(null, bytes)
}

function callOf({ service }: Method, { admission, signal }: GrpcExchange, stream: Stream): Call {
  const { identity, memory, pace, paceQuery } = admission
  // The service says which version is spoken, so the header only has to name one that we know.
  parseVersion(stream.metadata.get('a2a-version')[0]?.toString())
  const maxPageBytes = Math.min(memory.maxPageBytes, MAX_PAGE_BYTES)
  const agent = agentNamed(stream.metadata.get(AGENT_METADATA)[0]?.toString())
  const trace = traceContextIn((name) => stream.metadata.get(name)[0])
  return new Call({
    identity,
    trace,
    agent,
    version: service.version,
    signal,
    memory,
    pace,
    paceQuery,
    maxPageBytes,
  })
}

function decode(bytes: Buffer, { descriptor, codec }: Method, memory: RequestMemory): unknown {
  try {
    memory.parsing(bytes.length, (count) => scanMessage(bytes, descriptor.input, count))
    const request = codec.requestDeserialize(bytes)
    checkNesting(request)
    return request
  } catch (error) {
    if (error instanceof Fault || error instanceof Refusal) throw error
    throw new Fault('PARSE_ERROR', `the request is no ${descriptor.input.name}: ${(error as Error).message}`)
  }
}

/**
 * Adds back-pressure. The SDK writes events as fast as it gets them, so it gets each only once the previous one
 * is sent.
 */
function paced({ handler, log }: Site, writer: EventWriter, call: Call): A2ARequestHandler {
  async function* pace(events: Events): Events {
    for await (const event of events) {
      yield event
      await writer.flush().catch((error: unknown) => {
        throw (call.fault = toFault(error, log))
      })
    }
  }
  return {
    ...handler,
    sendMessageStream: (request) => pace(handler.sendMessageStream(request, call)),
    resubscribe: (request) => pace(handler.resubscribe(request, call)),
  }
}

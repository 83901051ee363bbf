/** Takes each gRPC call through the gate as soon as its headers are there, and charges it for its request as that arrives. */
import type { ServerHttp2Stream } from 'node:http2'
import * as grpc from '@grpc/grpc-js'
import { toFault } from '../fault.ts'
import type { Admission } from '../gate/gate.ts'
import type { Site } from '../listener.ts'
import { cutShort, transportOf, type BaseCall } from './transport.ts'

/** A message begins with a flag and its length. */
const PREFIX_BYTES = 5
/** The most that deflate can make of one byte. */
const MAX_INFLATION = 1032

/** A call that was admitted. */
export interface GrpcExchange {
  readonly admission: Admission
  readonly transport: ServerHttp2Stream
  /** Aborts when the client has left or the listener closes. */
  readonly signal: AbortSignal
  /** The operation, once it has begun. What the call was charged is kept until it has ended too. */
  serving?: Promise<void>
}

export class Exchanges {
  readonly #site: Site
  /** A call's metadata is the one object that both an interceptor and a method are given. */
  readonly #byMetadata = new Map<grpc.Metadata, GrpcExchange & { readonly abort: () => void }>()

  constructor(site: Site) {
    this.#site = site
  }

  /** `undefined`: the client has left already. */
  find(metadata: grpc.Metadata): GrpcExchange | undefined {
    return this.#byMetadata.get(metadata)
  }

  abortAll(): void {
    for (const { abort } of this.#byMetadata.values()) abort()
  }

  /** The library reads nothing of the request until its metadata has been passed on. */
  intercept(call: BaseCall): grpc.ServerInterceptingCall {
    const onReceiveMetadata = (metadata: grpc.Metadata, pass: (metadata: grpc.Metadata) => void) => {
      this.#admit(call, metadata).then(
        () => pass(metadata),
        (error: unknown) => this.#refuse(call, error),
      )
    }
    return new grpc.ServerInterceptingCall(call, { start: (next) => next({ onReceiveMetadata }) })
  }

  async #admit(call: BaseCall, metadata: grpc.Metadata): Promise<void> {
    const header = (name: string) => metadata.get(name)[0]?.toString()
    const admission = await this.#site.gate.admit(
      {
        authorization: header('authorization'),
        'x-forwarded-for': header('x-forwarded-for'),
        host: call.getHost(),
      },
      call.getConnectionInfo(),
    )
    const { stream } = transportOf(call)
    if (stream.destroyed) return admission.release()
    const request = new AbortController()
    const exchange = { admission, transport: stream, signal: request.signal, abort: () => request.abort() }
    this.#byMetadata.set(metadata, exchange)
    stream.once('close', () => void this.#close(metadata))
    this.#chargeRequest(call, admission)
  }

  #chargeRequest(call: BaseCall, { memory }: Admission): void {
    const { stream, isCompressed } = transportOf(call)
    const { maxRequestBytes } = this.#site.settings.limits
    let received = 0
    stream.prependListener('data', (chunk: Buffer) => {
      try {
        const stated = received === 0 && chunk.length >= PREFIX_BYTES ? chunk.readUInt32BE(1) : 0
        // The library refuses a longer message by itself.
        if (stated <= maxRequestBytes) memory.expecting(stated)
        received += chunk.length
        memory.received(chunk.length)
        if (isCompressed) memory.expecting(Math.min(received * MAX_INFLATION, maxRequestBytes))
      } catch (error) {
        this.#refuse(call, error)
      }
    })
  }

  async #close(metadata: grpc.Metadata): Promise<void> {
    const exchange = this.#byMetadata.get(metadata)
    this.#byMetadata.delete(metadata)
    exchange?.abort()
    await exchange?.serving
    exchange?.admission.release()
  }

  #refuse(call: BaseCall, error: unknown): void {
    cutShort(call, toFault(error, this.#site.log))
  }
}

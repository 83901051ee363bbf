/**
 * Passes each gRPC call through the gate when its headers arrive, and counts its request's memory as the bytes
 * come in.
 */
import type { ServerHttp2Stream } from 'node:http2'
import * as grpc from '@grpc/grpc-js'
import { toFault } from '../fault.ts'
import type { Admission } from '../gate/gate.ts'
import type { Site } from '../listener.ts'
import { cutShort, transportOf, type BaseCall } from './transport.ts'

/** A message begins with a flag and its length. */
const PREFIX_BYTES = 5
/** The highest compression ratio that deflate can reach. */
const MAX_INFLATION = 1032

/** A call that was admitted. */
export interface GrpcExchange {
  readonly admission: Admission
  readonly transport: ServerHttp2Stream
  /** Aborts when the client has left or the listener closes. */
  readonly signal: AbortSignal
  /** The running operation. The call's memory stays reserved until this has ended, even if the client has left. */
  serving?: Promise<void>
}

export class Exchanges {
  readonly #site: Site
  /** A call's metadata is the one object that both an interceptor and a method are given. */
  readonly #byMetadata = new Map<grpc.Metadata, GrpcExchange & { readonly abort: () => void }>()

  constructor(site: Site) {
    this.#site = site
  }

  /** Returns `undefined` if the client has already left. */
  find(metadata: grpc.Metadata): GrpcExchange | undefined {
    return this.#byMetadata.get(metadata)
  }

  abortAll(): void {
    for (const { abort } of this.#byMetadata.values()) abort()
  }

  /** grpc-js reads none of the request until its metadata is passed on, so a refused call costs no memory. */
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
        // grpc-js refuses a longer message by itself.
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

/** Access to the HTTP/2 stream beneath a gRPC call. */
import type { ServerHttp2Stream } from 'node:http2'
import { encodeGrpcStatusDetails, GRPC_STATUS_DETAILS_BIN } from '@a2a-js/sdk/errors/grpc'
import * as grpc from '@grpc/grpc-js'
import type { Fault } from '../fault.ts'

export type BaseCall = grpc.ServerInterceptingCallInterface

interface Transport {
  readonly stream: ServerHttp2Stream
  readonly isCompressed: boolean
}

/**
 * grpc-js buffers a whole message before exposing any of it. Only these private fields, on the call that its
 * first interceptor gets, show how much it has buffered. The tests of the memory budget fail if they change.
 */
export function transportOf(call: BaseCall): Transport {
  const { stream, incomingEncoding } = call as unknown as {
    stream: ServerHttp2Stream
    incomingEncoding: string
  }
  return { stream, isCompressed: incomingEncoding !== 'identity' }
}

export function statusOf({ kind, message, reason }: Fault): grpc.StatusObject {
  const code = grpc.status[kind.status]
  const metadata = new grpc.Metadata()
  metadata.set(GRPC_STATUS_DETAILS_BIN, encodeGrpcStatusDetails(code, message, reason))
  return { code, details: message, metadata }
}

/** Ends a call whose request may still be on its way, and tells the client to send no more of it. */
export function cutShort(call: BaseCall, fault: Fault): void {
  call.sendStatus(statusOf(fault))
  transportOf(call).stream.close()
}

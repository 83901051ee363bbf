/** Server reflection, by which tools such as grpcurl learn the services. Like the card, it needs no token. */
import { toBinary, type DescService } from '@bufbuild/protobuf'
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt'
import * as grpc from '@grpc/grpc-js'
import { ReflectionService } from '@grpc/reflection'
import { Fault } from '../fault.ts'
import { cutShort, transportOf, type BaseCall } from './transport.ts'

const MAX_CALLS = 128
/** A real client asks for about a dozen names. Without a limit, grpc-js would queue a reply for any number. */
const MAX_BYTES_PER_CALL = 4096

export function addReflection(server: grpc.Server, services: readonly DescService[]): void {
  const files = services.flatMap(({ file }) => [file, ...file.dependencies])
  const fileDescriptorProtos = files.map(({ proto }) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, proto)),
  )
  // The reflection service reads only the descriptors from a package definition.
  const definition = { a2a: { fileDescriptorProtos } } as unknown as ConstructorParameters<
    typeof ReflectionService
  >[0]
  new ReflectionService(definition).addToServer(server)
}

/** Limits reflection calls, which need no token. At the limit, a new call replaces the oldest. */
export function reflectionLimits(): (call: BaseCall) => grpc.ServerInterceptingCall {
  const calls = new Set<BaseCall>()
  function refuse(call: BaseCall, why: string): void {
    calls.delete(call)
    cutShort(call, new Fault('LIMIT_REACHED', why))
    // Destroy the stream too, since a client that reads nothing would keep it open.
    setImmediate(() => transportOf(call).stream.destroy())
  }
  return (call) => {
    const [oldest] = calls
    if (oldest && calls.size >= MAX_CALLS) refuse(oldest, 'too many reflection calls are open')
    calls.add(call)
    const { stream, isCompressed } = transportOf(call)
    let received = 0
    stream.once('close', () => calls.delete(call))
    stream.prependListener('data', ({ length }: Buffer) => {
      received += length
      if (calls.has(call) && (isCompressed || received > MAX_BYTES_PER_CALL)) {
        refuse(call, `a reflection call may send ${MAX_BYTES_PER_CALL} bytes, uncompressed`)
      }
    })
    return new grpc.ServerInterceptingCall(call)
  }
}

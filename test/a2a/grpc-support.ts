/** gRPC as plain HTTP/2, for what no client would send. */
import { once } from 'node:events'
import { connect, type ClientHttp2Stream } from 'node:http2'
import { cleanUp } from '../support/cleanup.ts'

export const SEND = '/lf.a2a.v1.A2AService/SendMessage'

export async function grpcAddressOf(url: string): Promise<string> {
  const card: any = await (await fetch(`${url}/.well-known/agent-card.json`)).json()
  return card.supportedInterfaces.find(({ protocolBinding }) => protocolBinding === 'GRPC').url
}

/** A message as it goes on the wire. `length` is what its prefix claims. */
export function frame(message: Uint8Array, { length = message.length, compressed = false } = {}) {
  const prefix = Buffer.from([Number(compressed), 0, 0, 0, 0])
  prefix.writeUInt32BE(length, 1)
  return Buffer.concat([prefix, message])
}

export async function rawGrpc(url: string) {
  const session = connect(`http://${await grpcAddressOf(url)}`, { maxSessionMemory: 4096 })
  cleanUp(() => session.destroy())
  await once(session, 'connect')
  session.on('error', () => {})
  return {
    close: () => session.destroy(),
    /** `status` is the call's, once the server has sent it. */
    open(path: string, token?: string, headers?: object): ClientHttp2Stream & { status: Promise<number> } {
      const stream = session.request({
        ':method': 'POST',
        ':path': path,
        'content-type': 'application/grpc',
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      })
      const { promise: status, resolve } = Promise.withResolvers<number>()
      const read = (given: any) => given['grpc-status'] && resolve(Number(given['grpc-status']))
      stream
        .on('response', read)
        .on('trailers', read)
        .on('error', () => {})
      return Object.assign(stream, { status })
    },
  }
}

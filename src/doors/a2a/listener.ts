/** What the HTTP and gRPC servers have in common. */
import { once } from 'node:events'
import type { AddressInfo, Server, Socket } from 'node:net'
import type { A2ARequestHandler } from '@a2a-js/sdk/server'
import type { Log } from '../../common/log.ts'
import { MAX_ANONYMOUS } from './gate/connections.ts'
import type { Gate } from './gate/gate.ts'
import type { DoorSettings } from './settings.ts'

/** How long open requests get to finish their replies when the listener closes. */
const CLOSE_WITHIN_MS = 500

/** A client that reads none of a pending reply for this long is disconnected, which frees its memory. */
export const STALL_TIMEOUT_MS = 120_000

export interface Endpoint {
  readonly host: string
  readonly port: number
  readonly tls: { readonly cert: Buffer; readonly key: Buffer } | null
}

/** What a listener serves. */
export interface Site {
  readonly settings: DoorSettings
  readonly log: Log
  readonly gate: Gate
  readonly handler: A2ARequestHandler
}

export interface Listener {
  readonly port: number
  close(): Promise<void>
}

/**
 * Listens, and reports each connection to the gate. Closing waits briefly for connections to end before cutting
 * them.
 */
export async function listenOn(
  server: Server,
  { host, port }: Endpoint,
  { gate, log }: Site,
): Promise<Listener> {
  const sockets = new Set<Socket>()
  server.on('connection', (socket: Socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)))
    gate.connected(socket)
  })
  await once(server.listen({ host, port, backlog: MAX_ANONYMOUS }), 'listening')
  server.on('error', (error) =>
    log.error('the A2A door could not accept a connection', { error: error.message }),
  )
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const cutOff = setTimeout(() => sockets.forEach((socket) => socket.destroy()), CLOSE_WITHIN_MS)
      await new Promise((resolve) => server.close(resolve))
      clearTimeout(cutOff)
    },
  }
}

/** The HTTP server and its connections. */
import { once } from 'node:events'
import http, { type IncomingMessage, type ServerResponse } from 'node:http'
import https from 'node:https'
import type { AddressInfo, Socket } from 'node:net'
import type { Log } from '../../../common/log.ts'
import { CLOSE_WITHIN_MS, type Endpoint, type Listener } from '../listener.ts'

/** Above the idle timeout of common proxies, so that it is never we who close under a request of theirs. */
const KEEP_ALIVE_MS = 65_000
/** Room for a thousand clients that connect at once. */
const BACKLOG = 4096

/** `signal` aborts when the connection is lost or the listener closes. The promise must not reject. */
export type Serve = (request: IncomingMessage, response: ServerResponse, signal: AbortSignal) => Promise<void>

export async function listenHttp({ host, port, tls }: Endpoint, serve: Serve, log: Log): Promise<Listener> {
  // One controller serves all of a connection's requests: making one for each would cost more than routing it.
  const connections = new Map<Socket, AbortController>()
  const sockets = new Set<Socket>()

  function signalOf(socket: Socket): AbortSignal {
    let controller = connections.get(socket)
    if (!controller) {
      connections.set(socket, (controller = new AbortController()))
      socket.once('close', () => {
        connections.get(socket)?.abort()
        connections.delete(socket)
      })
    }
    return controller.signal
  }

  const options = { keepAliveTimeout: KEEP_ALIVE_MS, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }
  const server = tls ? https.createServer({ ...options, ...tls }) : http.createServer(options)
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))))
  server.on(
    'request',
    (request: IncomingMessage, response: ServerResponse) =>
      void serve(request, response, signalOf(request.socket)),
  )
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening')
  server.on('error', (error) =>
    log.error('the A2A door could not accept a connection', { error: error.message }),
  )

  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve))
      for (const controller of connections.values()) controller.abort()
      const sweep = setInterval(() => server.closeIdleConnections(), 10)
      const cutOff = setTimeout(() => sockets.forEach((socket) => socket.destroy()), CLOSE_WITHIN_MS)
      await closed
      clearInterval(sweep)
      clearTimeout(cutOff)
    },
  }
}

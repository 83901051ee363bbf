/** The HTTP server and its connections. */
import http, { type IncomingMessage, type ServerResponse } from 'node:http'
import https from 'node:https'
import type { Socket } from 'node:net'
import { listenOn, type Endpoint, type Listener, type Site } from '../listener.ts'

/** Longer than the idle timeout of common proxies, so that the node never closes a connection as a proxy reuses it. */
const KEEP_ALIVE_MS = 65_000

/** `signal` aborts when the connection is lost or the listener closes. The promise must not reject. */
export type RequestHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
) => Promise<void>

export async function listenHttp(endpoint: Endpoint, serve: RequestHandler, site: Site): Promise<Listener> {
  // One controller serves all of a connection's requests: making one for each would cost more than routing it.
  const connections = new Map<Socket, AbortController>()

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

  const { tls } = endpoint
  const options = { keepAliveTimeout: KEEP_ALIVE_MS, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }
  const server = tls ? https.createServer({ ...options, ...tls }) : http.createServer(options)
  server.on(
    'request',
    (request: IncomingMessage, response: ServerResponse) =>
      void serve(request, response, signalOf(request.socket)),
  )
  const open = await listenOn(server, endpoint, site)

  return {
    port: open.port,
    async close() {
      const closed = open.close()
      for (const controller of connections.values()) controller.abort()
      const sweep = setInterval(() => server.closeIdleConnections(), 10)
      await closed
      clearInterval(sweep)
    },
  }
}

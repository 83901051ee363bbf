/** The gRPC server and its connections. */
import { createServer, type Socket } from 'node:net'
import * as grpc from '@grpc/grpc-js'
import { listenOn, type Endpoint, type Listener, type Site } from '../listener.ts'
import { Exchanges } from './exchanges.ts'
import { addReflection, reflectionLimits } from './reflection.ts'
import { addServices, SERVICES } from './services.ts'

/** A client opens a new connection by itself when it next needs one. */
const MAX_IDLE_MS = 300_000

export async function listenGrpc(endpoint: Endpoint, site: Site): Promise<Listener> {
  const exchanges = new Exchanges(site)
  const limitReflection = reflectionLimits()
  const server = new grpc.Server({
    // A getter, since grpc-js reads it for each call. A saved limit thus applies at once.
    get 'grpc.max_receive_message_length'() {
      return site.settings.limits.maxRequestBytes
    },
    'grpc.keepalive_time_ms': site.settings.server.heartbeatIntervalMs,
    'grpc.max_connection_idle_ms': MAX_IDLE_MS,
    interceptors: [
      ({ path }, call) =>
        path.startsWith('/grpc.reflection.') ? limitReflection(call) : exchanges.intercept(call),
    ],
  })
  addServices(server, site, exchanges)
  addReflection(
    server,
    SERVICES.map(({ descriptor }) => descriptor),
  )

  // We open the port and hand its connections to grpc-js, so that the gate sees each one.
  const { tls } = endpoint
  const injector = server.createConnectionInjector(
    tls
      ? grpc.ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
      : grpc.ServerCredentials.createInsecure(),
  )
  const port = createServer({ noDelay: true }, (socket: Socket) => injector.injectConnection(socket))
  const open = await listenOn(port, endpoint, site)
  return {
    port: open.port,
    async close() {
      exchanges.abortAll()
      server.tryShutdown(() => {})
      await open.close()
      server.forceShutdown()
    },
  }
}

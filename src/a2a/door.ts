/** Opens the A2A door on a runtime. It needs nothing of dsh. */
import { readFile } from 'node:fs/promises'
import type { Log } from '../common/log.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { authorityOf } from '../common/address.ts'
import { authenticator } from './auth.ts'
import { Cards, type Ports } from './card/cards.ts'
import { loadSigner } from './card/signer.ts'
import { createHandler } from './handler.ts'
import { listenHttp } from './http/listener.ts'
import { router } from './http/router.ts'
import type { HttpSite } from './http/pages.ts'
import { Limits } from './limits.ts'
import type { Listener } from './listener.ts'
import type { Webhooks } from './push/webhooks.ts'
import type { DoorSettings, ServerSettings } from './settings.ts'
import { Tasks } from './tasks.ts'

export interface DoorOptions {
  readonly runtime: Runtime
  readonly webhooks: Webhooks
  readonly settings: DoorSettings
  readonly log: Log
  /** Served at `/metrics`, to callers with full access. */
  readonly metrics?: () => Promise<string>
}

export interface DoorStatus {
  readonly state: 'listening' | 'off'
  readonly url: string
  readonly publicUrl: string | null
  readonly grpcAddress: string | null
  readonly openStreams: number
}

export interface A2aDoor {
  /** Where it listens. */
  readonly url: string
  status(): DoorStatus
  /** Ends open streams and waits with an error. Their tasks are not affected. */
  close(): Promise<void>
}

export async function openA2aDoor(options: DoorOptions): Promise<A2aDoor> {
  const { server, card, limits: limitSettings } = options.settings
  const signer = card.signingKeyFile === null ? undefined : await loadSigner(card.signingKeyFile)
  const ports = Promise.withResolvers<Ports>()
  const limits = new Limits(limitSettings)
  const site = assemble(options, limits, new Cards(options.settings, signer, ports.promise))
  const { http, grpc } = await listen(server, site)
  ports.resolve({ http: http.port, grpc: grpc?.port })

  const url = `${server.tls ? 'https' : 'http'}://${authorityOf(server.host, http.port)}`
  const grpcAddress = grpc ? authorityOf(server.host, grpc.port) : null
  let state: DoorStatus['state'] = 'listening'
  return {
    url,
    status: () => ({ state, url, publicUrl: server.publicUrl, grpcAddress, openStreams: limits.openStreams }),
    async close() {
      state = 'off'
      await Promise.all([http.close(), grpc?.close()])
    },
  }
}

function assemble(options: DoorOptions, limits: Limits, cards: Cards): HttpSite {
  const { runtime, webhooks, settings, log } = options
  const authenticate = authenticator(settings.auth)
  const tasks = new Tasks(runtime, webhooks, limits, settings.card.inputModes)
  return {
    ...options,
    cards,
    handler: createHandler({ tasks, webhooks, cards, limits, log }),
    admit(credentials) {
      const identity = authenticate(credentials)
      limits.countRequest(identity)
      return identity
    },
  }
}

/** Opens both ports or neither. gRPC's libraries are loaded only if it is wanted. */
async function listen(server: ServerSettings, site: HttpSite): Promise<{ http: Listener; grpc?: Listener }> {
  const { host, port, grpcPort, tls: files } = server
  const tls = files && { cert: await readFile(files.certFile), key: await readFile(files.keyFile) }
  const http = await listenHttp({ host, port, tls }, router(site), site.log).catch(cannotListen('port', port))
  if (grpcPort === null) return { http }
  try {
    const { listenGrpc } = await import('./grpc.ts')
    return { http, grpc: await listenGrpc({ host, port: grpcPort, tls }, site) }
  } catch (error) {
    await http.close()
    return cannotListen('grpcPort', grpcPort)(error)
  }
}

function cannotListen(setting: keyof ServerSettings, port: number) {
  return (cause: unknown): never => {
    throw new Error(`cannot listen on port ${port}, which server.${setting} names`, { cause })
  }
}

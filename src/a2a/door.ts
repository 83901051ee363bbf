/** Opens the A2A door on a runtime. It needs nothing of dsh. */
import { readFile } from 'node:fs/promises'
import type { Log } from '../runtime/ports.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { authorityOf } from './address.ts'
import { authenticator, type Credentials } from './auth.ts'
import { buildCards } from './card.ts'
import { createHandler } from './handler.ts'
import { invoker } from './http/invoke.ts'
import { listenHttp } from './http/listener.ts'
import { route } from './http/router.ts'
import { Limits } from './limits.ts'
import { Webhooks } from './push/webhooks.ts'
import type { DoorSettings } from './settings.ts'
import { Tasks } from './tasks.ts'

export interface DoorOptions {
  readonly runtime: Runtime
  readonly settings: DoorSettings
  readonly log: Log
  /** Served at `/metrics`, to callers with full access. */
  readonly metrics?: () => Promise<string>
}

export interface DoorStatus {
  readonly state: 'listening' | 'closed'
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

export async function openA2aDoor({ runtime, settings, log, metrics }: DoorOptions): Promise<A2aDoor> {
  const { host, port, publicUrl, tls: files } = settings.server
  const tls = files && { cert: await readFile(files.certFile), key: await readFile(files.keyFile) }
  const limits = new Limits(settings.limits)
  const authenticate = authenticator(settings.auth)
  const admit = (credentials: Credentials) => {
    const identity = authenticate(credentials)
    limits.countRequest(identity)
    return identity
  }
  const webhooks = new Webhooks(runtime, settings)
  const cards = () => built
  const handler = createHandler({ tasks: new Tasks(runtime, webhooks), webhooks, cards, limits, log })
  const site = { settings, runtime, log, admit, cards, metrics, invoke: invoker(handler) }
  const http = await listenHttp({ host, port, tls }, (...exchange) => route(site, ...exchange), log)
  const url = `${tls ? 'https' : 'http'}://${authorityOf(host, http.port)}`
  const built = buildCards(settings, publicUrl ?? url)
  let state: DoorStatus['state'] = 'listening'
  return {
    url,
    status: () => ({ state, url, publicUrl, grpcAddress: null, openStreams: limits.openStreams }),
    close() {
      state = 'closed'
      return http.close()
    },
  }
}

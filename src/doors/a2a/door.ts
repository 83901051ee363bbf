/** Opens and closes the A2A server. It depends on the node's interface, and not on dsh. */
import { readFile } from 'node:fs/promises'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import type { Node } from '../../runtime/node.ts'
import type { Door } from '../../runtime/ports/door.ts'
import { memoryBudget } from '../../runtime/admission/budget.ts'
import { authorityOf } from '../../common/address.ts'
import { Authenticator, type Authenticate } from './auth.ts'
import { Cards, type Ports } from './card/cards.ts'
import { loadSigner } from './card/signer.ts'
import { Gate } from './gate/gate.ts'
import { createHandler } from './handler.ts'
import { listenHttp } from './http/listener.ts'
import { router } from './http/router.ts'
import type { HttpSite } from './http/pages.ts'
import { Limits } from './limits.ts'
import { fileLinks, type LinkTo } from './links.ts'
import type { Listener } from './listener.ts'
import { Webhooks } from './push/webhooks.ts'
import type { DoorSettings, ServerSettings } from './settings.ts'
import { Tasks } from './tasks.ts'

export interface DoorOptions {
  readonly node: Node
  readonly settings: DoorSettings
  readonly log: Log
  /** Served at `/metrics`, to the scraper and to callers with full access. */
  readonly metrics?: HttpSite['metrics']
}

interface DoorStatus extends Partial<ReturnType<Gate['status']>> {
  readonly state: 'off' | 'listening' | 'failed'
  readonly problem?: string
  /** The address on which the door listens. */
  readonly url?: string
  readonly publicUrl?: string | null
  readonly grpcAddress?: string | null
  readonly advertised?: ReturnType<Cards['advertised']>
  readonly openStreams?: number
}

interface Listeners {
  readonly http: Listener
  readonly grpc?: Listener
}

export class A2aDoor implements Door<DoorStatus> {
  readonly title = 'A2A door'
  readonly #options: DoorOptions
  readonly #limits: Limits
  readonly #authenticator: Authenticator
  readonly #gate: Gate
  readonly #linkTo: LinkTo
  /** Webhooks go out even while the door is turned off or cannot open. */
  readonly #webhooks: Webhooks
  #status: DoorStatus = { state: 'off' }
  #listeners: Listeners | undefined
  #cards: Cards | undefined

  constructor(options: DoorOptions) {
    this.#options = options
    const { settings, log } = options
    this.#limits = new Limits(settings.limits)
    this.#authenticator = new Authenticator(settings, log)
    const authenticate: Authenticate = (credentials) => this.#authenticator.identify(credentials)
    this.#gate = new Gate({
      authenticate,
      limits: this.#limits,
      memory: memoryBudget,
      pacing: options.node.pacing,
      log,
    })
    this.#linkTo = fileLinks(settings.server, () => this.#listeners?.http.port ?? settings.server.port)
    this.#webhooks = new Webhooks(options.node, options.settings, this.#linkTo)
  }

  status(): DoorStatus {
    if (!this.#listeners) return this.#status
    const { publicUrl } = this.#options.settings.server
    const advertised = this.#cards?.advertised(portsOf(this.#listeners))
    return {
      ...this.#status,
      publicUrl,
      advertised,
      ...this.#gate.status(),
      openStreams: this.#limits.openStreams,
    }
  }

  async open(): Promise<string | undefined> {
    const { settings } = this.#options
    const { server, card } = settings
    if (!server.enabled) return undefined
    try {
      const signer = card.signingKeyFile === null ? undefined : await loadSigner(card.signingKeyFile)
      const ports = Promise.withResolvers<Ports>()
      this.#cards = new Cards(settings, signer, ports.promise)
      const listeners = await listen(server, this.#site(this.#cards))
      ports.resolve(portsOf(listeners))
      this.#listeners = listeners
      this.#status = { state: 'listening', ...addressesOf(server, listeners) }
      return this.#status.url
    } catch (error) {
      this.#status = { state: 'failed', problem: `could not start the A2A door: ${describeError(error)}` }
      throw error
    }
  }

  settingsChanged(): void {
    this.#cards?.rebuild()
  }

  /** Ends open streams and blocking sends with an error. Their tasks are not affected. */
  async close(): Promise<void> {
    this.#status = { ...this.#status, state: 'off' }
    await Promise.all([this.#listeners?.http.close(), this.#listeners?.grpc?.close()])
    this.#webhooks.close()
  }

  #site(cards: Cards): HttpSite {
    const { node, settings, log, metrics } = this.#options
    const webhooks = this.#webhooks
    const limits = this.#limits
    const authenticator = this.#authenticator
    const tasks = new Tasks(node, webhooks, limits, settings, this.#linkTo)
    return {
      node,
      settings,
      log,
      cards,
      metrics,
      handler: createHandler({ settings, tasks, webhooks, cards, limits, authenticator, log }),
      isScraper: (credentials) => authenticator.isScraper(credentials),
      confirm: (identity, agent) => authenticator.confirm(identity, agent),
      gate: this.#gate,
    }
  }
}

function portsOf({ http, grpc }: Listeners): Ports {
  return { http: http.port, grpc: grpc?.port }
}

function addressesOf({ host, tls }: ServerSettings, { http, grpc }: Listeners) {
  return {
    url: `${tls ? 'https' : 'http'}://${authorityOf(host, http.port)}`,
    grpcAddress: grpc ? authorityOf(host, grpc.port) : null,
  }
}

/** Opens both ports or neither. gRPC's libraries are loaded only if it is wanted. */
async function listen(server: ServerSettings, site: HttpSite): Promise<Listeners> {
  const { host, port, grpcPort, tls: files } = server
  const tls = files && { cert: await readFile(files.certFile), key: await readFile(files.keyFile) }
  const http = await listenHttp({ host, port, tls }, router(site), site).catch(cannotListen('port', port))
  if (grpcPort === null) return { http }
  try {
    const { listenGrpc } = await import('./grpc/listener.ts')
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

/** Performs what the supervisor's `hub` region decides, and is all that the hub door sees of it. */
import { fromCallback, fromPromise, type Actor } from 'xstate'
import { Refusal } from '../../machines/refusal.ts'
import type { supervisorMachine, SupervisorEvent } from '../../machines/supervisor.ts'
import { describeError } from '../common/errors.ts'
import { HubRefusal, type HubCall, type HubConnection, type HubLink } from './ports/hub.ts'
import { Outbox } from './delivery/outbox.ts'
import { ProgressBuffer } from './delivery/progress-buffer.ts'
import type { Services } from './services.ts'

export interface HubAttachment {
  readonly link: HubLink
  readonly registration: HubCall
  readonly heartbeat: HubCall
  readonly heartbeatIntervalMs: number
  readonly eventBufferSize: number
  /** Resolves once the push is stored, or its refusal is on its way. Never rejects. */
  receive(method: string, payload: unknown): Promise<void>
}

const STATES = ['off', 'misconfigured', 'waiting', 'backingOff', 'closed'] as const
const LINKED_STATES = ['connecting', 'registering', 'ready'] as const
type HubState = (typeof STATES)[number] | (typeof LINKED_STATES)[number]

/** Times are epoch ms. */
export interface HubStatus {
  readonly state: HubState
  readonly lastHeartbeatAt?: number
  readonly nextRetryAt?: number
  /** Why the hub is not joined. It holds no secret. */
  readonly problem?: string
  /** Events that the hub has yet to take. */
  readonly bufferedEvents: number
  /** Progress that overflowed the buffer, and events that the hub would take in no form. */
  readonly droppedEvents: number
}

export class HubGateway {
  readonly outbox: Outbox
  readonly progress = new ProgressBuffer()
  readonly #services: Services
  readonly #actor: () => Actor<typeof supervisorMachine>
  readonly #receiving = new Set<Promise<void>>()
  #door: HubAttachment | undefined
  #connection: HubConnection | undefined
  #loggedError: string | undefined

  constructor(services: Services, actor: () => Actor<typeof supervisorMachine>) {
    this.#services = services
    this.#actor = actor
    this.outbox = new Outbox(services.clock, services.log, (isTaken) =>
      this.#send({ type: isTaken ? 'reportTaken' : 'reportRefused' }),
    )
  }

  attach(door: HubAttachment): void {
    this.#door = door
    this.progress.limit = door.eventBufferSize
    this.#send({ type: 'hubConfigured', heartbeatIntervalMs: door.heartbeatIntervalMs })
  }

  misconfigured(problem: string): void {
    this.#send({ type: 'hubMisconfigured', error: problem })
  }

  /** Drops the link, or cuts the wait short, and connects at once. */
  reconnect(): void {
    this.#send({ type: 'reconnect' })
  }

  status(): HubStatus {
    const snapshot = this.#actor().getSnapshot()
    const { lastHeartbeatAt, nextRetryAt, hubError } = snapshot.context
    const linked = LINKED_STATES.find((state) => snapshot.matches({ hub: { linked: state } }))
    return {
      state: linked ?? STATES.find((state) => snapshot.matches({ hub: state })) ?? 'off',
      lastHeartbeatAt,
      nextRetryAt,
      problem: hubError === undefined ? undefined : this.#describe(hubError),
      bufferedEvents: this.outbox.unsent + this.progress.size,
      droppedEvents: this.outbox.abandoned + this.progress.dropped,
    }
  }

  /** One call, which is neither buffered nor repeated. */
  async invoke(call: HubCall): Promise<unknown> {
    if (this.status().state !== 'ready') throw new Refusal('unavailable', 'the hub is not connected')
    return await this.#connection?.invoke(call)
  }

  /** Resolves once every push so far has been dealt with. */
  async received(): Promise<void> {
    await Promise.all(this.#receiving)
  }

  /** The parts of the supervisor machine that act on the link. */
  get implementations() {
    const calling = (name: 'registration' | 'heartbeat') =>
      fromPromise<void>(async () => {
        // The reply is a snapshot that holds the node's key, so it is not kept.
        if (this.#door) await this.#connection?.invoke(this.#door[name])
      })
    return {
      actors: {
        link: fromCallback(() => this.#connect()),
        register: calling('registration'),
        heartbeat: calling('heartbeat'),
      },
      actions: {
        releaseEvents: () => this.#release(),
        holdEvents: () => this.outbox.hold(),
        logHubError: ({ context }: { context: { hubError?: unknown } }) => this.#logError(context.hubError),
      },
    }
  }

  #connect(): () => void {
    const connection: HubConnection | undefined = this.#door?.link.connect({
      opened: () => this.#connection === connection && this.#send({ type: 'linkOpened' }),
      pushed: (method, payload) => this.#receive(method, payload),
      lost: (error) => {
        if (this.#connection !== connection) return
        if (error instanceof HubRefusal) this.outbox.blameOldest(error)
        this.#send({ type: 'linkLost', error })
      },
    })
    this.#connection = connection
    return () => {
      if (this.#connection === connection) this.#connection = undefined
      connection?.close()
    }
  }

  #receive(method: string, payload: unknown): void {
    const receiving = this.#door?.receive(method, payload)
    if (!receiving) return
    this.#receiving.add(receiving)
    void receiving.then(() => this.#receiving.delete(receiving))
  }

  #release(): void {
    this.#loggedError = undefined
    this.#services.log.info('joined the hub')
    if (this.#connection) this.outbox.release(this.#connection)
  }

  /** An outage is logged when it begins and when its cause changes, not at every try. */
  #logError(cause: unknown): void {
    const error = this.#describe(cause)
    if (error !== this.#loggedError) this.#services.log.warn('the hub is not joined', { error })
    this.#loggedError = error
  }

  #describe(error: unknown): string {
    return this.#services.secrets.mask(describeError(error))
  }

  #send(event: SupervisorEvent): void {
    if (this.#actor().getSnapshot().status === 'active') this.#actor().send(event)
  }
}

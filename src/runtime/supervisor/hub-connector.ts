/** Performs what the supervisor's `hub` region decides: it connects, calls, and lets the event buffer out. */
import { fromCallback, fromPromise } from 'xstate'
import type { SupervisorContext, SupervisorEvent } from '../../../machines/supervisor.ts'
import { describeError } from '../../common/errors.ts'
import { Outbox } from '../delivery/outbox.ts'
import { HubRefusal, type HubAttachment, type HubCall, type HubConnection } from '../ports/hub.ts'
import type { Services } from '../services.ts'

/** An open connection, and the way to tell the machine what becomes of it. */
interface Link {
  readonly connection: HubConnection
  readonly tell: (event: SupervisorEvent) => void
}

export class HubConnector {
  readonly outbox: Outbox
  readonly #services: Services
  readonly #receiving = new Set<Promise<void>>()
  #door: HubAttachment | undefined
  #link: Link | undefined
  #loggedError: string | undefined

  constructor(services: Services) {
    this.#services = services
    this.outbox = new Outbox((isTaken) =>
      this.#link?.tell({ type: isTaken ? 'reportTaken' : 'reportRefused' }),
    )
  }

  attach(door: HubAttachment): void {
    this.#door = door
  }

  async invoke(call: HubCall): Promise<unknown> {
    return await this.#link?.connection.invoke(call)
  }

  /** Resolves once every push so far has been dealt with. */
  async received(): Promise<void> {
    await Promise.all(this.#receiving)
  }

  /** Describes an error of the link, with secrets masked. */
  describe(error: unknown): string {
    return this.#services.secrets.mask(describeError(error))
  }

  /** The parts of the supervisor machine that act on the link. */
  get implementations() {
    const calling = (name: 'registration' | 'heartbeat') =>
      fromPromise<void>(async () => {
        // The hub's reply holds the node's key, so it is not kept.
        if (this.#door) await this.invoke(this.#door[name])
      })
    return {
      actors: {
        link: fromCallback(({ sendBack }) => this.#connect(sendBack)),
        register: calling('registration'),
        heartbeat: calling('heartbeat'),
      },
      actions: {
        releaseEvents: () => this.#release(),
        holdEvents: () => this.outbox.hold(),
        logHubError: ({ context }: { context: SupervisorContext }) => this.#logError(context.hubError),
      },
    }
  }

  /** Returns the function that closes the connection. XState drops what `tell` is given after that. */
  #connect(tell: Link['tell']): () => void {
    if (!this.#door) throw new Error('the hub region connects only once a door is attached')
    const connection: HubConnection = this.#door.link.connect({
      opened: () => tell({ type: 'linkOpened' }),
      pushed: (method, payload) => this.#receive(method, payload),
      lost: (error) => {
        if (this.#link?.connection !== connection) return
        if (error instanceof HubRefusal) this.outbox.blameOldest(error)
        tell({ type: 'linkLost', error })
      },
    })
    this.#link = { connection, tell }
    return () => {
      if (this.#link?.connection === connection) this.#link = undefined
      connection.close()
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
    if (this.#link) this.outbox.release(this.#link.connection)
  }

  /** An outage is logged when it begins and when its cause changes, not at every try. */
  #logError(cause: unknown): void {
    const error = this.describe(cause)
    if (error !== this.#loggedError) this.#services.log.warn('the hub is not joined', { error })
    this.#loggedError = error
  }
}

/** The supervisor's `hub` region, as the hub door and the operator see it. */
import type { Actor } from 'xstate'
import { Refusal } from '../../../machines/refusal.ts'
import type { supervisorMachine, SupervisorEvent } from '../../../machines/supervisor.ts'
import type { Deliveries } from '../delivery/deliveries.ts'
import type { HubAttachment, HubCall } from '../ports/hub.ts'
import type { HubConnector } from './hub-connector.ts'

const STATES = ['off', 'misconfigured', 'waiting', 'backingOff', 'closed'] as const
const LINKED_STATES = ['connecting', 'registering', 'ready'] as const
type HubState = (typeof STATES)[number] | (typeof LINKED_STATES)[number]

/** Times are epoch ms. */
export interface HubLinkStatus {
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
  readonly outbox: Pick<HubConnector['outbox'], 'ready' | 'send'>
  readonly #deliveries: Deliveries
  readonly #connector: HubConnector
  readonly #actor: Actor<typeof supervisorMachine>

  constructor(connector: HubConnector, deliveries: Deliveries, actor: Actor<typeof supervisorMachine>) {
    this.outbox = connector.outbox
    this.#deliveries = deliveries
    this.#connector = connector
    this.#actor = actor
  }

  attach(door: HubAttachment): void {
    this.#connector.attach(door)
    this.#send({ type: 'hubConfigured', heartbeatIntervalMs: door.heartbeatIntervalMs })
  }

  misconfigured(problem: string): void {
    this.#send({ type: 'hubMisconfigured', error: problem })
  }

  /** Drops the link, or cuts the wait short, and connects at once. */
  reconnect(): void {
    this.#send({ type: 'reconnect' })
  }

  status(): HubLinkStatus {
    const snapshot = this.#actor.getSnapshot()
    const { lastHeartbeatAt, nextRetryAt, hubError } = snapshot.context
    const linked = LINKED_STATES.find((state) => snapshot.matches({ hub: { linked: state } }))
    const { buffered, dropped } = this.#deliveries.backlogOf('hub')
    return {
      state: linked ?? STATES.find((state) => snapshot.matches({ hub: state })) ?? 'off',
      lastHeartbeatAt,
      nextRetryAt,
      problem: hubError === undefined ? undefined : this.#connector.describe(hubError),
      bufferedEvents: buffered,
      droppedEvents: dropped,
    }
  }

  /** Makes one call to the hub, which is neither buffered nor repeated. */
  async invoke(call: HubCall): Promise<unknown> {
    if (this.status().state !== 'ready') throw new Refusal('unavailable', 'the hub is not connected')
    return await this.#connector.invoke(call)
  }

  #send(event: SupervisorEvent): void {
    if (this.#actor.getSnapshot().status === 'active') this.#actor.send(event)
  }
}

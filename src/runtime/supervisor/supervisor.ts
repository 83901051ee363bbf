import { createActor, fromPromise, waitFor, type Actor } from 'xstate'
import { Refusal } from '../../../machines/refusal.ts'
import { supervisorMachine } from '../../../machines/supervisor.ts'
import type { Clock } from '../../common/clock.ts'
import { describeError } from '../../common/errors.ts'
import type { Journal } from '../../journal/journal.ts'
import { Conversations } from '../conversation/conversations.ts'
import { Courier } from '../delivery/courier.ts'
import { unavailable } from '../errors.ts'
import type { Services } from '../services.ts'
import { HubConnector } from './hub-connector.ts'
import { HubGateway } from './hub-gateway.ts'
import type { Store } from './store.ts'

/** dsh allows a plugin five seconds to unload. An agent that needs longer than this is left behind. */
const DRAIN_TIMEOUT_MS = 3000

export type NodeState = 'recovering' | 'refusing' | 'running' | 'draining' | 'stopped'

/** Runs the supervisor machine, and holds what it owns: the journal, conversations, deliveries and hub link. */
export class Supervisor {
  readonly conversations: Conversations
  readonly courier: Courier
  readonly hub: HubGateway
  readonly #services: Services
  readonly #openJournal: () => Promise<Journal>
  readonly #actor: Actor<typeof supervisorMachine>
  readonly #store: Store
  readonly #connector: HubConnector

  constructor(services: Services, store: Store, openJournal: () => Promise<Journal>, random: () => number) {
    this.#services = services
    this.#openJournal = openJournal
    this.courier = new Courier(services)
    this.conversations = new Conversations(services, () => this.courier.resume())
    this.#store = store
    this.#connector = new HubConnector(services)
    const machine = supervisorMachine.provide(this.#connector.implementations).provide({
      actors: { recover: fromPromise(() => this.#recover()), drain: fromPromise(() => this.#drain()) },
    })
    const { clock } = services
    this.#actor = createActor(machine, {
      clock: asXStateClock(clock),
      input: { now: () => clock.now(), random },
    })
    this.hub = new HubGateway(this.#connector, this.#actor)
  }

  get state(): NodeState {
    return this.#actor.getSnapshot().value.node
  }

  /** Why the node takes no work, or nothing if it does. */
  get refusal(): Refusal | undefined {
    const {
      value: { node },
      context,
    } = this.#actor.getSnapshot()
    if (node === 'running') return this.#services.ownership.refusal
    if (node === 'draining' || node === 'stopped')
      return new Refusal('unavailable', 'the node is shutting down')
    return context.problem ? unavailable(context.problem) : new Refusal('unavailable', 'the node is starting')
  }

  /** Resolves once the first recovery has succeeded or failed. A failed one is retried for ever. */
  async start(): Promise<void> {
    await waitFor(this.#actor.start(), (snapshot) => !snapshot.matches({ node: 'recovering' }))
  }

  async stop(): Promise<void> {
    if (this.state === 'stopped') return
    this.#actor.start().send({ type: 'stop' })
    await waitFor(this.#actor, (snapshot) => snapshot.status === 'done')
    this.hub.outbox.close()
  }

  async #open(): Promise<Journal> {
    const listener = { vacancy: () => this.conversations.keepRecovering(), lapsed() {}, rejoined() {} }
    return this.#services.ownership.join(await this.#openJournal(), listener)
  }

  async #recover(): Promise<void> {
    try {
      await this.#store.open(() => this.#open())
      await this.conversations.recover()
    } catch (error) {
      const { problem } = this.#actor.getSnapshot().context
      const cause = describeError(error)
      if (cause !== describeError(problem))
        this.#services.log.error('the node cannot take work', { error: cause })
      throw error
    }
  }

  async #drain(): Promise<void> {
    const { clock, feed, log, ownership } = this.#services
    ownership.stop()
    this.courier.stop()
    const deadline = Promise.withResolvers<void>()
    const cancelDeadline = clock.after(DRAIN_TIMEOUT_MS, () => {
      log.warn('stopping without waiting any longer for agents')
      deadline.resolve()
    })
    const work = [this.conversations.drain(), this.#store.opening, this.#connector.received()]
    await Promise.race([Promise.allSettled(work), deadline.promise])
    cancelDeadline()

    const reason = new Refusal('unavailable', 'the node is shutting down')
    feed.interruptAll(reason)
    await this.#store.close(reason)
  }
}

function asXStateClock(clock: Clock) {
  return {
    setTimeout: (fire: () => void, ms: number) => clock.after(ms, fire),
    clearTimeout: (cancel: () => void) => cancel(),
  }
}

import { createActor, fromPromise, waitFor, type Actor } from 'xstate'
import { Refusal } from '../../../machines/refusal.ts'
import { supervisorMachine, type SupervisorEvent } from '../../../machines/supervisor.ts'
import { asXStateClock } from '../../common/clock.ts'
import { describeError } from '../../common/errors.ts'
import type { Journal } from '../../journal/journal.ts'
import { Conversations } from '../conversation/conversations.ts'
import { Deliveries } from '../delivery/deliveries.ts'
import { shuttingDown, unavailable } from '../errors.ts'
import type { Services } from '../services.ts'
import { HubConnector } from './hub-connector.ts'
import { HubGateway } from './hub-gateway.ts'
import type { Store } from './store.ts'

/** dsh allows a plugin five seconds to unload. An agent that needs longer than this is left behind. */
const STOP_TIMEOUT_MS = 3000

export type NodeState =
  | 'recovering'
  | 'refusing'
  | 'running'
  | 'draining'
  | 'degraded'
  | 'stopping'
  | 'stopped'

/** How a wait for a drain ended. Only `drained` says that stopping is harmless. */
export type DrainOutcome = 'drained' | 'timedOut' | 'cancelled' | 'stopped'

export interface SupervisorOptions {
  readonly store: Store
  readonly openJournal: () => Promise<Journal>
  readonly random: () => number
}

/** Runs the supervisor machine, and holds what it owns: the journal, conversations, deliveries and hub link. */
export class Supervisor {
  readonly conversations: Conversations
  readonly deliveries: Deliveries
  readonly hub: HubGateway
  readonly #services: Services
  readonly #options: SupervisorOptions
  readonly #connector: HubConnector
  readonly #actor: Actor<typeof supervisorMachine>
  #loggedProblem: string | undefined

  constructor(services: Services, options: SupervisorOptions) {
    this.#services = services
    this.#options = options
    this.deliveries = new Deliveries(services, options.random)
    this.conversations = new Conversations(services, () => this.#send({ type: 'vacancy' }))
    this.#connector = new HubConnector(services)
    const machine = supervisorMachine.provide(this.#connector.implementations).provide({
      actors: {
        recover: fromPromise(() => this.#recover()),
        pause: fromPromise(() => this.#pause()),
        shutDown: fromPromise(() => this.#shutDown()),
      },
      actions: {
        takeUpWork: () =>
          void this.#takeUpWork().catch((error: unknown) => this.#send({ type: 'storeFailed', error })),
        unpause: () => this.#unpause(),
        logHealth: ({ context }) => this.#logHealth(context.problem),
      },
    })
    const { clock } = services
    this.#actor = createActor(machine, {
      clock: asXStateClock(clock),
      input: { now: () => clock.now(), random: options.random, isOffline: services.isOffline },
    })
    this.hub = new HubGateway(this.#connector, this.deliveries, this.#actor)
  }

  get stateValue() {
    return this.#actor.getSnapshot().value
  }

  get state(): NodeState {
    const { node, drain } = this.stateValue
    if (node === 'running') return drain === 'off' ? 'running' : 'draining'
    if (node === 'starting' || node === 'offline') return 'stopped'
    return typeof node === 'string' ? node : 'degraded'
  }

  /** Why the node fails its health checks, or nothing if it passes them. */
  get problem(): string | undefined {
    return this.state === 'draining' ? 'the node is draining, so it starts no task' : this.refusal?.message
  }

  /** Why the node serves no command, or nothing if it does. */
  get refusal(): Refusal | undefined {
    const { state } = this
    if (state === 'running' || state === 'draining' || this.#services.isOffline) return undefined
    if (state === 'stopping' || state === 'stopped') return shuttingDown()
    const { problem } = this.#actor.getSnapshot().context
    return problem ? unavailable(problem) : new Refusal('unavailable', 'the node is starting')
  }

  /** Resolves once the first recovery has succeeded or failed. A failed one is retried for ever. */
  async start(): Promise<void> {
    await waitFor(this.#actor.start(), (snapshot) => !snapshot.matches({ node: 'recovering' }))
  }

  /** A drain that outlasts `timeoutMs` goes on. Only the wait for it ends. */
  async drain(timeoutMs: number | undefined, isForReopening: boolean): Promise<DrainOutcome> {
    this.#send({ type: 'drain', isForReopening })
    const overdue = new AbortController()
    const cancelTimeout =
      timeoutMs === undefined ? undefined : this.#services.clock.after(timeoutMs, () => overdue.abort())
    try {
      const { value } = await waitFor(
        this.#actor,
        (snapshot) => !snapshot.matches({ drain: { draining: 'pausing' } }),
        { signal: overdue.signal },
      )
      return value.drain === 'off' ? 'cancelled' : value.drain === 'over' ? 'stopped' : 'drained'
    } catch (error) {
      if (overdue.signal.aborted) return 'timedOut'
      throw error
    } finally {
      cancelTimeout?.()
    }
  }

  get isDrainOrdered(): boolean {
    return this.#actor.getSnapshot().context.isDrainOrdered
  }

  cancelDrain(): void {
    this.#send({ type: 'cancelDrain' })
  }

  async stop(): Promise<void> {
    if (this.state === 'stopped') return
    this.#actor.start().send({ type: 'stop' })
    await waitFor(this.#actor, (snapshot) => snapshot.status === 'done')
    this.deliveries.close()
  }

  #send(event: SupervisorEvent): void {
    if (this.#actor.getSnapshot().status === 'active') this.#actor.send(event)
  }

  async #open(): Promise<Journal> {
    const journal = await this.#services.ownership.join(await this.#options.openJournal(), {
      vacancy: () => this.#send({ type: 'vacancy' }),
      lapsed: (error) => this.#send({ type: 'leaseLapsed', error }),
      rejoined: () => this.#send({ type: 'leaseRegained' }),
    })
    journal.onFault((error) => this.#send({ type: 'storeFailed', error }))
    return journal
  }

  async #recover(): Promise<void> {
    await this.#options.store.open(() => this.#open())
    await this.#services.journal().repair()
    await this.#takeUpWork()
  }

  /** Loads the conversations and starts the deliveries that no node is working on. */
  async #takeUpWork(): Promise<void> {
    // While the journal is being opened there is nothing to do: the recovery that opens it calls this afterwards.
    if (!this.#options.store.isOpen) return
    await this.conversations.recover()
    this.deliveries.resume()
  }

  #pause(): Promise<void> {
    this.#services.log.info('the node is draining')
    this.#services.ownership.stopClaiming()
    return this.conversations.pause()
  }

  #unpause(): void {
    this.#services.log.info('the drain was cancelled')
    this.#services.ownership.resumeClaiming()
    this.conversations.unpause()
    // No other replica may have adopted what this one released during the drain.
    this.#send({ type: 'vacancy' })
  }

  /** An outage is logged when it begins, when its cause changes and when it ends, not at every try. */
  #logHealth(problem: unknown): void {
    const error = problem === undefined ? undefined : describeError(problem)
    if (error === this.#loggedProblem) return
    this.#loggedProblem = error
    if (error) this.#services.log.error('the node cannot take work', { error })
    else this.#services.log.info('the node takes work again')
  }

  async #shutDown(): Promise<void> {
    const { clock, feed, log, ownership } = this.#services
    const { store } = this.#options
    ownership.stop()
    this.deliveries.stop()
    const deadline = Promise.withResolvers<void>()
    const cancelDeadline = clock.after(STOP_TIMEOUT_MS, () => {
      log.warn('stopping without waiting any longer for agents')
      deadline.resolve()
    })
    const work = [this.conversations.stop(), store.opening, this.#connector.received()]
    await Promise.race([Promise.allSettled(work), deadline.promise])
    cancelDeadline()

    feed.interruptAll(shuttingDown())
    await store.close(shuttingDown())
  }
}

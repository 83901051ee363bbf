/** Runs one delivery machine, and performs what it decides. */
import { createActor, fromPromise, type Actor } from 'xstate'
import {
  READ_AHEAD_BYTES,
  bytesOf,
  cursorOf,
  deliveryMachine,
  nextBody,
  type Batch,
  type DeliveryContext,
  type DeliveryEvent,
} from '../../../machines/delivery.ts'
import { asXStateClock, type Clock } from '../../common/clock.ts'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import type { Channel } from '../ports/channel.ts'
import type { Tracer } from '../ports/tracer.ts'
import type { Lane, Lanes } from './lanes.ts'
import type { Source } from './source.ts'

export interface DeliveryActorOptions {
  readonly channel: Channel
  readonly source: Source
  /** The lane whose turns this delivery's reads take. Absent if its source reads nothing from the journal. */
  readonly laneName?: string
  readonly lanes: Lanes
  readonly clock: Clock
  readonly log: Log
  readonly tracer?: Tracer
  readonly random: () => number
  readonly onGivenUp: () => void
  readonly onJournalFault: (error: unknown) => void
  /** Called once, when the delivery has finished or been stopped. */
  readonly onEnd: (hasFinished: boolean) => void
}

/** Each machine runs in an XState system of its own, by which its actions find their `DeliveryActor`. */
const bySystem = new WeakMap<object, DeliveryActor>()
const deliveryOf = (system: object) => bySystem.get(system) as DeliveryActor

export class DeliveryActor {
  /**
   * All deliveries share one machine, because `provide` builds the whole machine anew, which costs more than a
   * delivery does.
   */
  static readonly #machine = deliveryMachine.provide({
    actors: {
      load: fromPromise(({ system, signal }) => {
        const delivery = deliveryOf(system)
        return delivery.#inTurn(signal, () => delivery.#options.source.load())
      }),
      read: fromPromise(({ system, signal }) => deliveryOf(system).#read(signal)),
      save: fromPromise(async ({ system }) => {
        const delivery = deliveryOf(system)
        await delivery.#options.source.save(cursorOf(delivery.#context))
      }),
    },
    actions: {
      sendNext: ({ system, context }) => deliveryOf(system).#sendNext(context),
      abandonSends: ({ system }) => deliveryOf(system).#abandonSends(),
      logRetry: ({ system, context, event }) => {
        if (context.failures === 0) deliveryOf(system).#warn('failed and will be retried', event)
      },
      logGivenUp: ({ system, event }) => {
        deliveryOf(system).#warn('was given up', event)
        deliveryOf(system).#options.onGivenUp()
      },
      logJournalFault: ({ system, event }) =>
        deliveryOf(system).#options.onJournalFault('error' in event ? event.error : undefined),
    },
  })

  readonly #options: DeliveryActorOptions
  readonly #actor: Actor<typeof deliveryMachine>
  readonly #lane: Lane | undefined
  /** Aborts the sends under way when the machine abandons them, and is then replaced. */
  #sends = new AbortController()
  #lastReply: Promise<void> = Promise.resolve()
  #heldBytes = 0

  constructor(options: DeliveryActorOptions) {
    const { channel, laneName, lanes, clock, random } = options
    const { isPipelined, backoff } = channel
    this.#options = options
    this.#lane = laneName === undefined ? undefined : lanes.join(laneName)
    this.#actor = createActor(DeliveryActor.#machine, {
      clock: asXStateClock(clock),
      input: { isPipelined, backoff, random, now: () => clock.now() },
    })
    bySystem.set(this.#actor.system, this)
  }

  /** How many messages the receiver has yet to take. News that is not yet read counts as one. */
  get backlog(): number {
    const snapshot = this.#actor.getSnapshot()
    const { queue, rest } = snapshot.context
    return queue.length + Number(rest === 'more' || !snapshot.matches({ active: { reader: 'waiting' } }))
  }

  /** The task's last messages have begun to go out, so a receiver that asks now may have missed them. */
  get isEnding(): boolean {
    const { queue, inFlight, rest } = this.#context
    const [head] = queue
    return head ? head.fact?.endsTask === true && inFlight > 0 : rest === 'nothingEver'
  }

  start(): void {
    const { log } = this.#options
    this.#actor.subscribe({
      next: ({ context }) => this.#hold(bytesOf(context.queue)),
      complete: () => this.#end(),
      error: (error) => {
        log.error('a delivery has stopped', { error: describeError(error) })
        this.#end()
      },
    })
    this.#actor.start()
  }

  send(event: DeliveryEvent): void {
    const { status, context } = this.#actor.getSnapshot()
    // Facts come in bursts, and the machine would spend a step on each only to find that it knows of news already.
    const isKnown = event.type === 'news' && context.rest !== 'nothingYet'
    if (status === 'active' && !isKnown) this.#actor.send(event)
  }

  stop(): void {
    this.#sends.abort()
    this.#actor.stop()
  }

  get #context(): DeliveryContext {
    return this.#actor.getSnapshot().context
  }

  async #read(signal: AbortSignal): Promise<Batch> {
    const { channel, source } = this.#options
    if (this.#lane) await channel.ready?.()
    return this.#inTurn(signal, () => source.read(this.#context))
  }

  #abandonSends(): void {
    this.#sends.abort()
    this.#sends = new AbortController()
    this.#lastReply = Promise.resolve()
  }

  #inTurn<Result>(signal: AbortSignal, read: () => Promise<Result>): Promise<Result> {
    return this.#lane ? this.#options.lanes.inTurn(this.#lane, signal, read) : read()
  }

  /** Replies are passed on in the order of the sends, whichever comes first. */
  #sendNext(context: DeliveryContext): void {
    const { signal } = this.#sends
    const { channel, source, tracer } = this.#options
    const span = source.trace && tracer?.start(source.trace, { name: `send ${channel.noun}`, kind: 'client' })
    const reply = channel.send(nextBody(context), signal)
    if (span) void reply.then((failure) => span.end({ errorType: failure && 'not_delivered' }))
    this.#lastReply = this.#lastReply
      .then(() => reply)
      .then((failure) => {
        if (!signal.aborted) this.send(failure ? { type: 'failed', failure } : { type: 'taken' })
      })
  }

  /**
   * Charges the queued messages to the lane. A small queue is free, so that receivers which are down never stall their
   * lane; the limit on webhooks bounds how many such queues there are.
   */
  #hold(queuedBytes: number): void {
    const change = (queuedBytes < READ_AHEAD_BYTES ? 0 : queuedBytes) - this.#heldBytes
    this.#heldBytes += change
    if (this.#lane) this.#options.lanes.hold(this.#lane, change)
  }

  #end(): void {
    const { lanes, onEnd } = this.#options
    this.#sends.abort()
    this.#hold(0)
    if (this.#lane) lanes.leave(this.#lane)
    onEnd(this.#actor.getSnapshot().status === 'done')
  }

  /** A webhook's URL stays out of the log, because many hold a secret in their path or query. */
  #warn(what: string, event: DeliveryEvent): void {
    const { channel, source, log } = this.#options
    const problem = event.type === 'failed' ? event.failure.problem : undefined
    log.warn(`a ${channel.noun} ${what}`, { taskId: source.taskId, problem })
  }
}

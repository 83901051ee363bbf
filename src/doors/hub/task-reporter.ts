/** Reports one task to the hub: its facts from the journal, and its progress in between. */
import type { Task, TaskUpdate } from '../../../machines/task.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Delivery } from '../../runtime/node.ts'
import type { HubReport } from '../../runtime/delivery/outbox.ts'
import type { HubOptions } from './options.ts'
import { eventDialect } from './reports/events.ts'
import { hubIdOf, originOf, type Dialect, type Notice } from './reports/notice.ts'
import { payloadDialect } from './reports/payloads.ts'
import type { Source } from './wire.ts'

/** How many batches of progress may go at once before `eventBatchMs` paces them. */
const BURST = 8

export function dialectOf(source: Source): Dialect {
  return source === 'payload' ? payloadDialect : eventDialect
}

/** The last events of a task that has ended. They are the same each time. */
export function endingOf(options: HubOptions, task: Task): HubReport[] {
  return dialectOf(originOf(task).source).ended(noticeOf(options, task, 'end'))
}

/** The events with which a parked task asks for its input. */
function questionOf(options: HubOptions, task: Task): HubReport[] {
  return dialectOf(originOf(task).source).status(noticeOf(options, task, `again:${task.seq}`))
}

function noticeOf({ node, settings }: HubOptions, task: Task, occasion: string | number): Notice {
  const { slotLimit } = node.status()
  return { task, id: `${task.id}:${occasion}`, maxMessageBytes: settings.maxMessageBytes, slotLimit }
}

export class TaskReporter {
  /** The last events are posted, so a repeat that comes now may have missed them. */
  isEnding = false
  readonly #options: HubOptions
  readonly #delivery: Delivery
  readonly #signal: AbortSignal
  /** The task as of the last fact that was read. */
  #task: Task | undefined
  #postedSeq: number
  #savedSeq: number
  /** Resolves once the hub has all that was posted. Never rejects. */
  #confirmed: Promise<unknown> = Promise.resolve()
  #isProgressPosted = false
  #pacedUntil = -Infinity
  #cancelBatch: (() => void) | undefined

  constructor(options: HubOptions, delivery: Delivery, signal: AbortSignal) {
    this.#options = options
    this.#delivery = delivery
    this.#signal = signal
    this.#postedSeq = this.#savedSeq = delivery.sentSeq
    options.node.hub.progress.resume(delivery.taskId, Number(delivery.target.progressSeq ?? 0))
  }

  async run(): Promise<void> {
    const { taskId, sentSeq } = this.#delivery
    const { node } = this.#options
    try {
      if (sentSeq > 0) this.#task = (await node.tasks.asOf(taskId, sentSeq))?.task
      for await (const update of node.replay(taskId, sentSeq, this.#signal)) {
        if (isTerminal(update.task.state)) return await this.#end(update.task)
        await this.#tell(update)
      }
    } finally {
      this.#cancelBatch?.()
    }
  }

  /** Progress waits in the buffer. `isUrgent` skips the pacing. */
  noteProgress(isUrgent: boolean): void {
    const { clock, settings } = this.#options
    if (this.#isProgressPosted || (this.#cancelBatch && !isUrgent)) return
    const now = clock.elapsed()
    this.#pacedUntil = Math.max(this.#pacedUntil, now - BURST * settings.eventBatchMs) + settings.eventBatchMs
    if (isUrgent || this.#pacedUntil <= now) this.#postProgress()
    else this.#cancelBatch = clock.after(this.#pacedUntil - now, () => this.#postProgress())
  }

  /** Only a question that is the last thing posted: one that is still to come must not overtake earlier states. */
  repeatQuestion(): void {
    const task = this.#task
    if (task?.state === 'input-required') this.#post(() => questionOf(this.#options, task))
  }

  async #tell(update: TaskUpdate): Promise<void> {
    const { fact, task } = update
    const compose = await this.#composer(update)
    if (compose) {
      this.#postProgress()
      this.#post(compose)
      this.#postedSeq = fact.seq
      this.#await(this.#confirmed.then(() => this.#saveQuietly(fact.seq)))
    }
    this.#task = task
    // A question outlives the node, and its steps must then be numbered on, even if the hub is away now.
    if (fact.type === 'inputRequested') this.#await(this.#saveQuietly(this.#savedSeq))
    // Steps that came before this fact was read have waited for it.
    if (fact.type === 'workStarted') this.#postProgress()
  }

  /** How to word the fact, if the hub hears of it at all. */
  async #composer({ fact, task }: TaskUpdate): Promise<(() => HubReport[]) | undefined> {
    const { node } = this.#options
    const dialect = dialectOf(originOf(task).source)
    const notice = () => noticeOf(this.#options, task, fact.seq)
    switch (fact.type) {
      case 'taskAccepted': {
        const conversation = await node.conversation(task.conversationKey)
        return () => dialect.accepted(notice(), conversation?.binding)
      }
      case 'taskHeld': {
        const ahead = fact.byTaskId && (await node.tasks.get(fact.byTaskId))
        return ahead ? () => dialect.status(notice(), hubIdOf(ahead)) : undefined
      }
      case 'workStarted':
      case 'inputRequested':
      case 'inputResolved':
        return () => dialect.status(notice())
      case 'artifactPublished':
        return () => dialect.published(notice())
      default:
        return undefined
    }
  }

  /** After a task's last events only they may repeat, so all before them must be beyond resending. */
  async #end(task: Task): Promise<void> {
    const { hub } = this.#options.node
    this.#postProgress()
    this.#task = task
    await this.#confirmed
    if (this.#savedSeq < this.#postedSeq) await this.#save(this.#postedSeq)
    if (this.#signal.aborted) return
    this.isEnding = true
    if (await hub.outbox.post(task.id, () => endingOf(this.#options, task))) await this.#save(task.seq, true)
    hub.progress.forget(task.id)
  }

  #postProgress(): void {
    this.#cancelBatch?.()
    this.#cancelBatch = undefined
    const task = this.#task
    if (!task) return
    this.#isProgressPosted = true
    this.#post(() => {
      this.#isProgressPosted = false
      const steps = this.#options.node.hub.progress.take(task.id, task.seq)
      if (steps.length === 0) return []
      return dialectOf(originOf(task).source).progress(noticeOf(this.#options, task, 'step'), steps)
    })
  }

  #post(compose: () => HubReport[]): void {
    this.#await(this.#options.node.hub.outbox.post(this.#delivery.taskId, compose))
  }

  #await(work: Promise<unknown>): void {
    this.#confirmed = this.#confirmed.then(() => work)
  }

  /** A failure here costs a repeat at most, and `#end` makes up for it. */
  async #saveQuietly(sentSeq: number): Promise<void> {
    await this.#save(sentSeq).catch((error: unknown) => {
      this.#options.log.warn('could not note what the hub has been told', { error: describeError(error) })
    })
  }

  async #save(sentSeq: number, done = false): Promise<void> {
    if (this.#signal.aborted) return
    const { deliveries, hub } = this.#options.node
    const target = { progressSeq: hub.progress.lastSeq(this.#delivery.taskId) }
    await deliveries.update({ ...this.#delivery, target, sentSeq, done })
    this.#savedSeq = sentSeq
  }
}

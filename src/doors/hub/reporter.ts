/** Everything that the node tells the hub. */
import { randomUUID } from 'node:crypto'
import type { Fact } from '../../../machines/facts.ts'
import type { Task } from '../../../machines/task.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import type { Delivery, DeliveryKey } from '../../runtime/node.ts'
import type { ProgressNotice } from '../../runtime/feed.ts'
import type { DeliveryOrder } from '../../runtime/admission/submission.ts'
import type { HubOptions } from './options.ts'
import type { RefusalNotice } from './reports/notice.ts'
import { dialectOf, endingOf, TaskReporter } from './task-reporter.ts'

export class HubReporter {
  /** Stored with each task, so that it is reported whatever happens next. */
  readonly delivery: DeliveryOrder
  readonly #options: HubOptions
  readonly #anyNode: string
  readonly #byTask = new Map<string, TaskReporter>()

  constructor(options: HubOptions) {
    this.#options = options
    const { isLocal, isReplica, nodeId } = options.settings
    this.#anyNode = isLocal ? 'local' : 'hub'
    this.delivery = {
      channel: 'hub',
      id: isReplica ? `${this.#anyNode} ${nodeId}` : this.#anyNode,
      target: {},
    }
  }

  /** A replica reports the tasks that it accepted, and may report those from before there were replicas. */
  isOurs({ id }: DeliveryKey): boolean {
    return id === this.delivery.id || id === this.#anyNode
  }

  /** The courier's carrier. */
  async carry(delivery: Delivery, signal: AbortSignal): Promise<void> {
    const reporter = new TaskReporter(this.#options, delivery, signal)
    this.#byTask.set(delivery.taskId, reporter)
    try {
      await reporter.run()
    } finally {
      if (this.#byTask.get(delivery.taskId) === reporter) this.#byTask.delete(delivery.taskId)
    }
  }

  noteProgress(notice: ProgressNotice): void {
    if (notice.caller.door !== 'hub') return
    this.#options.node.hub.progress.add(notice, this.#options.clock.now())
    // The task's result must wait for this step's reply, so the sooner it goes the better.
    this.#byTask.get(notice.taskId)?.noteProgress(notice.progress.type === 'turn/end')
  }

  /** Progress is not passed between replicas, so that of a task which another one reports is dropped. */
  noteFact(fact: Fact): void {
    if (fact.type !== 'taskEnded' || this.#byTask.has(fact.taskId)) return
    this.#options.node.hub.progress.forget(fact.taskId)
  }

  /** Sends a finished task's last events again, unless they have yet to go out for the first time. */
  async repeatEnding(task: Task): Promise<void> {
    if (!isTerminal(task.state)) return
    const { deliveries, hub } = this.#options.node
    if (!this.#byTask.get(task.id)?.isEnding) {
      const stored = await deliveries.ofTask('hub', task.id)
      if (stored.some((delivery) => this.isOurs(delivery) && !delivery.done)) return
    }
    void hub.outbox.post(task.id, () => endingOf(this.#options, task))
  }

  /** A node that repeats its message may have missed the question, and the hub has no way to ask for it. */
  repeatQuestion(task: Task): void {
    this.#byTask.get(task.id)?.repeatQuestion()
  }

  /** A refusal belongs to no task, so it survives an outage but not a restart. */
  refuse(refusal: Omit<RefusalNotice, 'id' | 'at' | 'maxMessageBytes'>): void {
    const { node, clock, settings } = this.#options
    const notice = {
      ...refusal,
      id: randomUUID(),
      at: clock.now(),
      maxMessageBytes: settings.maxMessageBytes,
    }
    void node.hub.outbox.post(notice.id, () => dialectOf(notice.source).refused(notice))
  }
}

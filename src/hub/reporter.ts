/** Everything that the node tells the hub. */
import { randomUUID } from 'node:crypto'
import type { Fact } from '../../machines/facts.ts'
import type { Task } from '../../machines/task.ts'
import { isTerminal } from '../../machines/vocabulary.ts'
import type { Delivery, DeliveryKey } from '../journal/journal.ts'
import type { ProgressNotice } from '../runtime/feed.ts'
import type { HubParts } from './parts.ts'
import type { RefusalNotice } from './reports/notice.ts'
import { dialectOf, endingOf, questionOf, TaskReport } from './task-report.ts'

export class Reporter {
  /** Stored with each task, so that it is reported whatever happens next. */
  readonly delivery: Pick<Delivery, 'channel' | 'id' | 'target'>
  readonly #parts: HubParts
  readonly #anyNode: string
  readonly #reports = new Map<string, TaskReport>()

  constructor(parts: HubParts) {
    this.#parts = parts
    const { isLocal, isReplica, nodeId } = parts.settings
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
    const report = new TaskReport(this.#parts, delivery, signal)
    this.#reports.set(delivery.taskId, report)
    try {
      await report.run()
    } finally {
      if (this.#reports.get(delivery.taskId) === report) this.#reports.delete(delivery.taskId)
    }
  }

  noteProgress(notice: ProgressNotice): void {
    if (notice.caller.door !== 'hub') return
    this.#parts.runtime.hub.progress.add(notice, this.#parts.clock.now())
    // The task's result must wait for this step's reply, so the sooner it goes the better.
    this.#reports.get(notice.taskId)?.noteProgress(notice.progress.type === 'turn/end')
  }

  /** Progress is not passed between replicas, so that of a task which another one reports is dropped. */
  noteFact(fact: Fact): void {
    if (fact.type !== 'taskEnded' || this.#reports.has(fact.taskId)) return
    this.#parts.runtime.hub.progress.forget(fact.taskId)
  }

  /** Sends a finished task's last events again, unless they have yet to go out for the first time. */
  async repeatEnding(task: Task): Promise<void> {
    if (!isTerminal(task.state)) return
    const { journal, hub } = this.#parts.runtime
    if (!this.#reports.get(task.id)?.isEnding) {
      const deliveries = await journal.deliveries.ofTask('hub', task.id)
      if (deliveries.some((delivery) => this.isOurs(delivery) && !delivery.done)) return
    }
    void hub.outbox.post(task.id, () => endingOf(this.#parts, task))
  }

  /** A node that repeats its message may have missed the question, and the hub has no way to ask for it. */
  repeatQuestion(task: Task): void {
    if (task.state === 'input-required')
      void this.#parts.runtime.hub.outbox.post(task.id, () => questionOf(this.#parts, task))
  }

  /** A refusal belongs to no task, so it survives an outage but not a restart. */
  refuse(refusal: Omit<RefusalNotice, 'id' | 'at' | 'maxMessageBytes'>): void {
    const { runtime, clock, settings } = this.#parts
    const notice = {
      ...refusal,
      id: randomUUID(),
      at: clock.now(),
      maxMessageBytes: settings.maxMessageBytes,
    }
    void runtime.hub.outbox.post(notice.id, () => dialectOf(notice.source).refused(notice))
  }
}

/** Everything that the node tells the hub. */
import { randomUUID } from 'node:crypto'
import type { Task } from '../../machines/task.ts'
import { isTerminal } from '../../machines/vocabulary.ts'
import type { Delivery } from '../journal/journal.ts'
import type { ProgressNotice } from '../runtime/feed.ts'
import type { HubParts } from './parts.ts'
import type { RefusalNotice } from './reports/notice.ts'
import { dialectOf, endingOf, TaskReport } from './task-report.ts'

export class Reporter {
  /** Stored with each task, so that it is reported whatever happens next. */
  readonly delivery: Pick<Delivery, 'channel' | 'id' | 'target'>
  readonly #parts: HubParts
  readonly #reports = new Map<string, TaskReport>()

  constructor(parts: HubParts) {
    this.#parts = parts
    this.delivery = { channel: 'hub', id: parts.settings.isLocal ? 'local' : 'hub', target: {} }
  }

  /** The courier's carrier. */
  async carry(delivery: Delivery, signal: AbortSignal): Promise<void> {
    if (delivery.id !== this.delivery.id) return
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

  /** Sends a finished task's last events again, unless they have yet to go out for the first time. */
  async repeatEnding(task: Task): Promise<void> {
    if (!isTerminal(task.state)) return
    const { journal, hub } = this.#parts.runtime
    if (!this.#reports.get(task.id)?.isEnding) {
      const deliveries = await journal.deliveries.ofTask('hub', task.id)
      if (deliveries.some(({ id, done }) => id === this.delivery.id && !done)) return
    }
    void hub.outbox.post(task.id, () => endingOf(this.#parts, task))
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

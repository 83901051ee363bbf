/** Handles pushes one at a time, in arrival order. The hub never resends one, so each is either stored or refused. */
import pLimit from 'p-limit'
import { Refusal } from '../../../machines/refusal.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import { sleep } from '../../common/clock.ts'
import { describeError } from '../../common/errors.ts'
import { weigh } from '../../common/weigh.ts'
import { HEAP_SHARES } from '../../runtime/admission/heap.ts'
import { unavailable } from '../../runtime/errors.ts'
import { deliveryOrder, refusalReports } from './channel.ts'
import type { HubOptions } from './options.ts'
import { readPush, type Push } from './pushes.ts'
import { overLimit } from './reports/notice.ts'
import { route } from './routing.ts'

/** The memory that a queued push takes in addition to its content. */
const QUEUE_ENTRY_BYTES = 2048
/** How long after its arrival a push is retried while the journal is failing. */
const RETRY_FOR_MS = 10_000
const RETRY_EVERY_MS = 500

export class Receiver {
  readonly #options: HubOptions
  readonly #queue = pLimit(1)
  #waitingBytes = 0

  constructor(options: HubOptions) {
    this.#options = options
  }

  /** Never rejects. */
  receive(method: string, pushed: unknown): Promise<void> {
    const push = this.#read(method, pushed)
    if (!push) return Promise.resolve()
    if (this.#waitingBytes >= HEAP_SHARES.hubPushes)
      return this.#refuse(push, new Refusal('queueFull', 'intake is full'))
    const deadline = this.#options.clock.elapsed() + RETRY_FOR_MS
    const bytes = QUEUE_ENTRY_BYTES + weigh(push)
    this.#waitingBytes += bytes
    return this.#queue(() => this.#take(push, deadline)).finally(() => (this.#waitingBytes -= bytes))
  }

  #read(method: string, pushed: unknown): Push | undefined {
    const { settings, secrets, log } = this.#options
    try {
      // Masked before parsing, because even a push's ids are stored and echoed back.
      return readPush(method, secrets.maskAll(pushed), settings.nodeId)
    } catch (error) {
      log.warn('ignored a push from the hub', { method, error: describeError(error) })
      return undefined
    }
  }

  async #take(push: Push, deadline: number): Promise<void> {
    const { node, clock } = this.#options
    for (;;) {
      const refusal = await this.#submit(push).then(() => undefined, unavailable)
      if (!refusal) return
      const isTransient =
        refusal.reason === 'unavailable' && ['running', 'draining', 'degraded'].includes(node.status().state)
      if (!isTransient || clock.elapsed() >= deadline) return this.#refuse(push, refusal)
      await sleep(clock, RETRY_EVERY_MS)
    }
  }

  async #submit(push: Push): Promise<void> {
    const { node, settings } = this.#options
    const routed = await route(node, settings, push)
    if ('answer' in routed) await node.answer(routed.answer)
    else if ('submission' in routed)
      await node.submit({ ...routed.submission, deliveries: [deliveryOrder(settings)] })
    // A node that repeats its message may have missed the question, and the hub has no way to ask for it.
    else if (push.source === 'a2a' || isTerminal(routed.repeats.state))
      await node.deliveries.repeat('hub', routed.repeats)
  }

  async #refuse(push: Push, refusal: Refusal): Promise<void> {
    const { node, log } = this.#options
    const taskId = push.taskId ?? push.proposedTaskId
    // The log's `taskId` is for tasks that the node has, since the panel links to them.
    log.warn('refused a push from the hub', {
      source: push.source,
      pushedId: taskId,
      error: describeError(refusal),
    })
    // The push may repeat a task that retention has since deleted.
    const isForgotten = refusal.reason === 'taskNotFound' && opensTask(push)
    // A refusal would carry the original payload's id, and the hub would read it as that payload's failure.
    if (push.source === 'payload' && (isForgotten || refusal.reason === 'messageIdReused')) return
    const mayUseId =
      taskId !== undefined && opensTask(push) && !isForgotten && (await this.#mayReportFailureOf(taskId))
    const reports = refusalReports(this.#options, {
      source: push.source,
      taskId: mayUseId ? taskId : undefined,
      refusedTaskId: mayUseId ? undefined : taskId,
      contextId: push.contextId,
      correlationId: push.correlationId,
      reason: refusal.reason,
      text: refusal.reason === 'queueFull' ? overLimit(node.status().slotLimit) : refusal.message,
    })
    node.deliveries.announce('hub', reports)
  }

  /** Whether a refusal may use this task id. If a real task has it, the hub would think that task had failed. */
  async #mayReportFailureOf(taskId: string): Promise<boolean> {
    try {
      const task = await this.#options.node.tasks.byAlias(taskId)
      return !task || task.state === 'rejected'
    } catch {
      // The journal is failing, which the refusal already logs. Assume that a real task has the id.
      return false
    }
  }
}

/** Whether the push would create a task. If not, it refers to one, which may be another node's or already deleted. */
function opensTask({ source, taskId }: Push): boolean {
  return source === 'taskDispatched' || taskId === undefined
}

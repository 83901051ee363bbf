/** Takes pushes one at a time, in arrival order. The hub never repeats one, so each is stored or refused aloud. */
import { Refusal } from '../../../machines/refusal.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import { weigh } from '../../common/weigh.ts'
import { HEAP_SHARES } from '../../runtime/admission/heap.ts'
import { unavailable } from '../../runtime/errors.ts'
import { deliveryOrder, refusalReports } from './channel.ts'
import type { HubOptions } from './options.ts'
import { readPush, type Push } from './pushes.ts'
import { overLimit } from './reports/notice.ts'
import { route } from './routing.ts'

/** What a push's place in the line takes, beside the push. */
const PLACE_BYTES = 2048
/** How long after its arrival a push is still tried, while the journal fails. */
const PATIENCE_MS = 10_000
const RETRY_MS = 500

export class Receiver {
  readonly #options: HubOptions
  #line: Promise<void> = Promise.resolve()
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
    const deadline = this.#options.clock.elapsed() + PATIENCE_MS
    const bytes = PLACE_BYTES + weigh(push)
    this.#waitingBytes += bytes
    this.#line = this.#line
      .then(() => this.#take(push, deadline))
      .finally(() => (this.#waitingBytes -= bytes))
    return this.#line
  }

  #read(method: string, pushed: unknown): Push | undefined {
    const { settings, secrets, log } = this.#options
    try {
      // Masked here, because its ids are stored and echoed too.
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
      const mayPass =
        refusal.reason === 'unavailable' && ['running', 'draining', 'degraded'].includes(node.status().state)
      if (!mayPass || clock.elapsed() >= deadline) return this.#refuse(push, refusal)
      await new Promise<void>((resume) => clock.after(RETRY_MS, resume))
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
    log.warn('refused a push from the hub', { source: push.source, taskId, error: describeError(refusal) })
    // Retention may have removed the task that it repeats.
    const isForgotten = refusal.reason === 'taskNotFound' && opensTask(push)
    // Its refusal would carry the first payload's id, and so be read as that one's failure.
    if (push.source === 'payload' && (isForgotten || refusal.reason === 'messageIdReused')) return
    const isFree = taskId !== undefined && opensTask(push) && !isForgotten && (await this.#isFree(taskId))
    const reports = refusalReports(this.#options, {
      source: push.source,
      taskId: isFree ? taskId : undefined,
      refusedTaskId: isFree ? undefined : taskId,
      contextId: push.contextId,
      correlationId: push.correlationId,
      reason: refusal.reason,
      text: refusal.reason === 'queueFull' ? overLimit(node.status().slotLimit) : refusal.message,
    })
    node.deliveries.announce('hub', reports)
  }

  /** Whether a failure under this id would belie no task. */
  async #isFree(taskId: string): Promise<boolean> {
    try {
      const task = await this.#options.node.tasks.byAlias(taskId)
      return !task || task.state === 'rejected'
    } catch {
      // The journal's fault is logged with the refusal. Without it, the id may be anyone's.
      return false
    }
  }
}

/** Otherwise it names a task, which may be another node's or one that is no longer stored. */
function opensTask({ source, taskId }: Push): boolean {
  return source === 'taskDispatched' || taskId === undefined
}

/** Posts a task's events to its webhooks: in order, at least once, and on from where a restart found them. */
import { setTimeout as sleep } from 'node:timers/promises'
import { A2A_CONTENT_TYPE, StreamResponse } from '@a2a-js/sdk'
import { V03PushNotificationSerializer } from '@a2a-js/sdk/compat/v0_3/server'
import type { TaskUpdate } from '../../../machines/task.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import type { Delivery } from '../../journal/journal.ts'
import type { Log } from '../../runtime/ports.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { toEvent } from '../wire/event.ts'
import { toWireTask } from '../wire/task.ts'
import { Guard, type Resolver } from './guard.ts'
import { Poster, type Notification } from './poster.ts'
import { progressOf, targetOf, type Target } from './target.ts'

const FIRST_RETRY_MS = 250
const LONGEST_RETRY_MS = 300_000
/** Counted from the event, so that a restart does not start it again. */
const RETRY_FOR_MS = 86_400_000
/** The receiver has judged this very event, so holding back the later ones would gain nothing. */
const REJECTIONS = new Set([400, 410, 413, 415, 422])

interface Options {
  readonly runtime: Runtime
  readonly allowHosts: readonly string[]
  readonly log: Log
  readonly resolve?: Resolver
}

/** To be called before the runtime starts. Webhooks go out even while the door cannot open. */
export function serveWebhooks({ runtime, allowHosts, log, resolve }: Options): { close(): void } {
  const poster = new Poster(new Guard(allowHosts, resolve))

  async function carry(delivery: Delivery, signal: AbortSignal): Promise<void> {
    const { tasks, deliveries } = runtime.journal
    const start = await tasks.asOf(delivery.taskId, progressOf(delivery))
    if (!start || isTerminal(start.task.state)) return deliveries.update({ ...delivery, done: true })
    let before = start.task
    for await (const update of runtime.follow(before, signal)) {
      const event = toEvent(update, before)
      before = update.task
      const notification = event && toNotification(event, update, targetOf(delivery))
      if (!notification) continue
      await deliver(delivery, notification, update.fact.at + RETRY_FOR_MS, signal)
      signal.throwIfAborted()
      await deliveries.update({ ...delivery, sentSeq: update.fact.seq, done: isTerminal(before.state) })
    }
  }

  async function deliver(
    delivery: Delivery,
    notification: Notification,
    giveUpAt: number,
    signal: AbortSignal,
  ) {
    for (let attempt = 0; ; attempt++) {
      const outcome = await poster.post(targetOf(delivery), notification, signal)
      signal.throwIfAborted()
      if (outcome.isDelivered) return
      // The URL stays out of the log: many hold a secret in their path or query.
      const fields = { taskId: delivery.taskId, problem: outcome.problem }
      if (REJECTIONS.has(outcome.status ?? 0) || Date.now() >= giveUpAt) {
        return log.warn('a push notification was given up', fields)
      }
      if (attempt === 0) log.warn('a push notification failed and will be retried', fields)
      const delayMs = Math.min(FIRST_RETRY_MS * 2 ** attempt, LONGEST_RETRY_MS)
      await sleep(delayMs * (1 - Math.random() / 2), undefined, { signal })
    }
  }

  runtime.courier.serve('push', carry)
  return poster
}

/** v0.3 posts the whole task, so it is told of changes of status alone: one post a chunk would cost quadratically. */
function toNotification(
  event: StreamResponse,
  { task }: TaskUpdate,
  target: Target,
): Notification | undefined {
  if (target.version === '1.0') {
    return { body: JSON.stringify(StreamResponse.toJSON(event)), contentType: A2A_CONTENT_TYPE }
  }
  if (event.payload?.$case === 'artifactUpdate' || task.tool) return undefined
  return new V03PushNotificationSerializer().serialize(event, toWireTask(task))
}

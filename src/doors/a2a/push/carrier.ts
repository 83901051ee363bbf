/** Posts a task's events to its webhooks: in order, at least once, and on from where a restart found them. */
import { setTimeout as sleep } from 'node:timers/promises'
import { A2A_CONTENT_TYPE, StreamResponse } from '@a2a-js/sdk'
import { V03PushNotificationSerializer } from '@a2a-js/sdk/compat/v0_3/server'
import { delayAfter, spread } from '../../../../machines/backoff.ts'
import type { Task, TaskUpdate } from '../../../../machines/task.ts'
import { isTerminal } from '../../../../machines/vocabulary.ts'
import type { Log } from '../../../common/log.ts'
import type { Carrier } from '../../../runtime/delivery/courier.ts'
import type { Delivery, Node } from '../../../runtime/node.ts'
import { toEvent } from '../wire/event.ts'
import { toWireTask } from '../wire/task.ts'
import type { Lanes } from './lanes.ts'
import type { Notification, Poster } from './poster.ts'
import { progressOf, targetOf, type Target } from './target.ts'

const RETRY = { firstMs: 250, longestMs: 300_000 }
/** Counted from the event, so that a restart does not start it again. */
const RETRY_FOR_MS = 86_400_000
/** The receiver has judged this very event, so holding back the later ones would gain nothing. */
const REJECTIONS = new Set([400, 410, 413, 415, 422])

interface Options {
  readonly node: Node
  readonly poster: Poster
  readonly lanes: Lanes
  readonly log: Log
}

interface Stuck {
  readonly sentSeq: number
  readonly problem: string
}

export function webhookCarrier({ node, poster, lanes, log }: Options): Carrier {
  /** Each attempt reads the task afresh, so that a webhook which is down holds none of it in memory. */
  async function carry(delivery: Delivery, signal: AbortSignal): Promise<void> {
    let sentSeq = progressOf(delivery)
    for (let failures = 0; ; failures++) {
      const stuck = await sendAfter(sentSeq, delivery, signal)
      if (!stuck) return
      if (stuck.sentSeq > sentSeq) failures = 0
      sentSeq = stuck.sentSeq
      if (failures === 0) warn('a push notification failed and will be retried', delivery, stuck.problem)
      await sleep(spread(delayAfter(failures, RETRY), Math.random), undefined, { signal })
    }
  }

  /** Goes on to the task's end, or to an event that has to be tried again. */
  async function sendAfter(seq: number, delivery: Delivery, signal: AbortSignal): Promise<Stuck | void> {
    const { tasks, deliveries } = node
    const target = targetOf(delivery)
    let before = (await tasks.asOf(delivery.taskId, seq))?.task
    if (!before || isTerminal(before.state)) return deliveries.update({ ...delivery, done: true })
    for await (const update of node.follow(before, signal)) {
      const { fact, task } = update
      const notification = toNotification(update, before, target)
      if (notification) {
        const {
          isDelivered,
          status = 0,
          problem,
        } = await lanes.of(target.callerId).posting(signal, () => poster.post(target, notification, signal))
        signal.throwIfAborted()
        const isWorthRetrying = !REJECTIONS.has(status) && Date.now() < fact.at + RETRY_FOR_MS
        if (!isDelivered && isWorthRetrying) return { sentSeq: before.seq, problem }
        if (!isDelivered) warn('a push notification was given up', delivery, problem)
        await deliveries.update({ ...delivery, sentSeq: fact.seq, done: isTerminal(task.state) })
      }
      before = task
    }
  }

  /** The URL stays out of the log: many hold a secret in their path or query. */
  function warn(message: string, { taskId }: Delivery, problem: string): void {
    log.warn(message, { taskId, problem })
  }

  return (delivery, signal) => lanes.of(targetOf(delivery).callerId).counting(() => carry(delivery, signal))
}

/** v0.3 posts the whole task, so it is told of changes of status alone: one post a chunk would cost quadratically. */
function toNotification(update: TaskUpdate, before: Task, { version }: Target): Notification | undefined {
  const event = toEvent(update, before)
  if (!event) return undefined
  if (version === '1.0') {
    return { body: JSON.stringify(StreamResponse.toJSON(event)), contentType: A2A_CONTENT_TYPE }
  }
  if (event.payload?.$case === 'artifactUpdate' || update.task.tool) return undefined
  return new V03PushNotificationSerializer().serialize(event, toWireTask(update.task))
}

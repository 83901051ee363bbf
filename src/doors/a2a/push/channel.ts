/** How a task's facts become push notifications, and how those are posted. */
import { A2A_CONTENT_TYPE, StreamResponse } from '@a2a-js/sdk'
import { V03PushNotificationSerializer } from '@a2a-js/sdk/compat/v0_3/server'
import type { Task, TaskUpdate } from '../../../../machines/task.ts'
import type { Channel } from '../../../runtime/ports/channel.ts'
import { toEvent } from '../wire/event.ts'
import { toWireTask, type ContentReader } from '../wire/task.ts'
import type { Notification, Poster } from './poster.ts'
import { sentSeqOf, targetOf, type WebhookTarget } from './target.ts'

/** How long a notification is retried. It counts from the event's time, so a restart does not extend it. */
const RETRY_FOR_MS = 86_400_000
/** These statuses reject one particular event, so it is dropped instead of holding up the later ones. */
const REJECTIONS = new Set([400, 410, 413, 415, 422])

interface Post {
  readonly target: WebhookTarget
  readonly notification: Notification
}

/** Each caller's webhooks have their own lane, so a receiver that hangs or is down delays no other caller. */
export function laneOf(callerId: string): string {
  return `push ${callerId}`
}

export function webhookChannel(reader: ContentReader, poster: Pick<Poster, 'post'>): Channel<Post> {
  return {
    noun: 'push notification',
    isPipelined: false,
    backoff: { firstMs: 250, longestMs: 300_000 },
    laneOf: (delivery) => laneOf(targetOf(delivery).callerId),
    startOf: sentSeqOf,
    async encode(update, before, delivery) {
      const target = targetOf(delivery)
      const notification = before && (await toNotification(reader, update, before, target))
      return notification
        ? [{ body: { target, notification }, expiresAt: update.fact.at + RETRY_FOR_MS }]
        : []
    },
    async send({ target, notification }, signal) {
      const { isDelivered, status = 0, problem } = await poster.post(target, notification, signal)
      return isDelivered ? undefined : { problem, isRejection: REJECTIONS.has(status) }
    },
  }
}

/**
 * v0.3 posts the whole task each time, so it gets only status changes. One post per chunk would cost
 * quadratically.
 */
async function toNotification(
  reader: ContentReader,
  update: TaskUpdate,
  before: Task,
  { version }: WebhookTarget,
): Promise<Notification | undefined> {
  const event = await toEvent(reader, update, before)
  if (!event) return undefined
  if (version === '1.0') {
    return { body: JSON.stringify(StreamResponse.toJSON(event)), contentType: A2A_CONTENT_TYPE }
  }
  if (event.payload?.$case === 'artifactUpdate' || update.task.tool) return undefined
  return new V03PushNotificationSerializer().serialize(event, await toWireTask(reader, update.task))
}

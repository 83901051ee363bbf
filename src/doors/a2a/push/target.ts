/** What the journal stores about a webhook. */
import type { TaskPushNotificationConfig } from '@a2a-js/sdk'
import type { Delivery } from '../../../runtime/node.ts'
import type { Version } from '../call.ts'

export type WebhookTarget = {
  readonly callerId: string
  /** The named agent that the task belongs to. */
  readonly agent?: string
  readonly url: string
  readonly token: string
  readonly scheme: string
  readonly credentials: string
  /** Notifications take the form of the version that asked for them. */
  readonly version: Version
  /** The webhook is sent only the facts after this `seq`. The earlier ones predate it. */
  readonly afterSeq: number
}

export function targetOf(delivery: Delivery): WebhookTarget {
  return delivery.target as WebhookTarget
}

/** The `seq` up to which the webhook needs nothing more. */
export function sentSeqOf(delivery: Delivery): number {
  return Math.max(delivery.sentSeq, targetOf(delivery).afterSeq)
}

/** The token and credentials are write-only. */
export function toWireConfig(delivery: Delivery, tenant: string): TaskPushNotificationConfig {
  const { url, scheme } = targetOf(delivery)
  const authentication = scheme ? { scheme, credentials: '' } : undefined
  return { tenant, id: delivery.id, taskId: delivery.taskId, url, token: '', authentication }
}

/** What the journal stores about a webhook. */
import type { TaskPushNotificationConfig } from '@a2a-js/sdk'
import type { Delivery } from '../../../runtime/node.ts'
import type { Version } from '../call.ts'

export type WebhookTarget = {
  readonly callerId: string
  /** The named agent whose task it is. */
  readonly agent?: string
  readonly url: string
  readonly token: string
  readonly scheme: string
  readonly credentials: string
  /** Notifications take the form of the version that asked for them. */
  readonly version: Version
  /** The facts up to this one were before its time. */
  readonly afterSeq: number
}

export function targetOf(delivery: Delivery): WebhookTarget {
  return delivery.target as WebhookTarget
}

/** The last fact that the webhook needs no more. */
export function progressOf(delivery: Delivery): number {
  return Math.max(delivery.sentSeq, targetOf(delivery).afterSeq)
}

/** The token and credentials are write-only. */
export function toWireConfig(delivery: Delivery, tenant: string): TaskPushNotificationConfig {
  const { url, scheme } = targetOf(delivery)
  const authentication = scheme ? { scheme, credentials: '' } : undefined
  return { tenant, id: delivery.id, taskId: delivery.taskId, url, token: '', authentication }
}

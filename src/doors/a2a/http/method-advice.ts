/** Tells a client what to send in place of a JSON-RPC method that is not of its version. */
import type { Version } from '../call.ts'

type Names = Partial<Record<Version | '0.1' | 'draft', string>>

/** Each operation's names. v0.1's are still in tutorials, and the drafts of v1.0 in early SDKs. */
const OPERATIONS: readonly Names[] = [
  { '1.0': 'SendMessage', '0.3': 'message/send', '0.1': 'tasks/send' },
  { '1.0': 'SendStreamingMessage', '0.3': 'message/stream', '0.1': 'tasks/sendSubscribe' },
  { '1.0': 'GetTask', '0.3': 'tasks/get' },
  { '1.0': 'ListTasks', draft: 'tasks/list' },
  { '1.0': 'CancelTask', '0.3': 'tasks/cancel' },
  { '1.0': 'SubscribeToTask', '0.3': 'tasks/resubscribe', draft: 'TaskSubscription' },
  {
    '1.0': 'CreateTaskPushNotificationConfig',
    '0.3': 'tasks/pushNotificationConfig/set',
    '0.1': 'tasks/pushNotification/set',
    draft: 'SetTaskPushNotificationConfig',
  },
  {
    '1.0': 'GetTaskPushNotificationConfig',
    '0.3': 'tasks/pushNotificationConfig/get',
    '0.1': 'tasks/pushNotification/get',
  },
  {
    '1.0': 'ListTaskPushNotificationConfigs',
    '0.3': 'tasks/pushNotificationConfig/list',
    draft: 'ListTaskPushNotificationConfig',
  },
  { '1.0': 'DeleteTaskPushNotificationConfig', '0.3': 'tasks/pushNotificationConfig/delete' },
  { '1.0': 'GetExtendedAgentCard', '0.3': 'agent/getAuthenticatedExtendedCard' },
]

export function adviceOn(method: string, requested: Version | undefined): string {
  const version = requested ?? (method.includes('/') ? '0.3' : '1.0')
  const refusal = `A2A ${version} has no such method`
  const names = OPERATIONS.find((each) => Object.values(each).includes(method))
  if (!names) return `${refusal}. It has ${OPERATIONS.flatMap((each) => each[version] ?? []).join(', ')}`
  const other = version === '1.0' ? '0.3' : '1.0'
  const remedies = [
    ...(names[version] ? [names[version]] : []),
    ...(names[other] ? [`${names[other]} with the header "A2A-Version: ${other}"`] : []),
  ]
  const ids = method.startsWith('tasks/send')
    ? '. Give the message a messageId, and the sessionId as its contextId'
    : ''
  return `${refusal}. Send ${remedies.join(', or ')}${ids}`
}

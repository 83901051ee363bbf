/**
 * Accepts v0.3 parameters in the loose forms that real clients send, and returns them in that version's strict
 * form.
 */
import type { z } from 'zod'
import {
  base64,
  enumValue,
  fields,
  flag,
  integer,
  list,
  MESSAGE_FIELDS,
  present,
  requestMetadata,
  struct,
  text,
  WEBHOOK_FIELDS,
} from './types.ts'

const file = fields({
  bytes: base64,
  uri: text,
  fileWithBytes: base64,
  fileWithUri: text,
  name: text,
  mimeType: text,
}).transform(({ fileWithBytes, fileWithUri, bytes = fileWithBytes, uri = fileWithUri, ...rest }) => ({
  ...rest,
  ...contentOf(bytes, uri),
}))

/** Sets only one of the two keys, because the SDK checks whether a key is present and not whether it has a value. */
function contentOf(bytes: unknown, uri: unknown) {
  if (uri && !bytes) return { uri }
  return bytes === undefined ? {} : { bytes }
}

/** A part may omit `kind` if it has only one kind of content. v1.0's names for the content are accepted too. */
const part = fields({
  kind: text,
  text,
  data: struct,
  file,
  metadata: struct,
  raw: base64,
  url: text,
  filename: text,
  mediaType: text,
}).transform((given, check) => {
  const { kind, metadata, raw, url, filename: name, mediaType: mimeType } = given
  const contents = present(given, 'text', 'data', 'file', 'raw', 'url')
  const [content, another] = contents.filter((key) => kind === undefined || kind === kindOf(key))
  if (content === undefined || another) {
    check.addIssue('must have exactly one of text, file and data, and no kind that says otherwise')
    return undefined
  }
  if (content === kindOf(content)) return { kind: content, [content]: given[content], metadata }
  return { kind: 'file', file: { name, mimeType, ...contentOf(raw, url) }, metadata }
})

function kindOf(content: string): string {
  return content === 'raw' || content === 'url' ? 'file' : content
}

const role = enumValue.transform((given) => (/^((role_)?user|1)$/i.test(String(given)) ? 'user' : given))

const webhook = fields({
  ...WEBHOOK_FIELDS,
  authentication: fields({ schemes: list(text), credentials: text }),
})

const send = fields({
  message: fields({ ...MESSAGE_FIELDS, role, parts: list(part) }),
  // A send blocks by default, but the SDK treats a missing `blocking` as `false`.
  configuration: fields({
    acceptedOutputModes: list(text),
    pushNotificationConfig: webhook,
    historyLength: integer,
    blocking: flag,
  }).transform((given) => ({ blocking: true, ...given })),
  contextId: text,
  taskId: text,
  metadata: requestMetadata,
}).transform(({ message, configuration, metadata, ...ids }) => ({
  // Some clients put the ids beside the message. Dropping them would start a new conversation.
  message: message && { ...ids, ...message },
  configuration,
  metadata,
}))

const task = fields({ id: text, historyLength: integer })
const webhookKey = fields({ id: text, pushNotificationConfigId: text })

export const LEGACY_PARAMS: Record<string, z.ZodType> = {
  'message/send': send,
  'message/stream': send,
  'tasks/get': task,
  'tasks/cancel': task,
  'tasks/resubscribe': task,
  'tasks/pushNotificationConfig/set': fields({ taskId: text, pushNotificationConfig: webhook }),
  'tasks/pushNotificationConfig/get': webhookKey,
  'tasks/pushNotificationConfig/delete': webhookKey,
  'tasks/pushNotificationConfig/list': task,
  'agent/getAuthenticatedExtendedCard': fields({}),
}

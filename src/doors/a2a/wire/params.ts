/**
 * The JSON types of each method's parameters. The SDK's codecs turn anything into the type they expect,
 * so an object given as `text` would reach the agent as "[object Object]".
 */
import { z } from 'zod'
import { VERSIONS, type Version } from '../call.ts'
import { invalid } from '../fault.ts'
import { MAX_PARTS } from './message.ts'

/** ProtoJSON allows `null` for any field, and its snake_case name. Unknown fields are dropped. */
function fields(shape: Record<string, z.ZodType>) {
  const spellings = Object.entries(shape).flatMap(([name, type]) =>
    [name, name.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)].map((key) => [
      key,
      type.nullish(),
    ]),
  )
  return z.object(Object.fromEntries(spellings) as z.ZodRawShape, 'must be an object')
}

/** The length is checked first, so that an oversized list is refused without reading it. */
function list(item: z.ZodType) {
  const isShort = (value: unknown) => Array.isArray(value) && value.length <= MAX_PARTS
  return z.custom<unknown[]>(isShort, `must be a list of at most ${MAX_PARTS} items`).pipe(z.array(item))
}

const text = z.string('must be a string')
const struct = z.custom((value) => typeof value === 'object' && !Array.isArray(value), 'must be an object')
// Either alphabet, padded or not, in one line or many. Node's decoder would skip anything else in silence.
const base64 = text.regex(/^[\w+/\r\n-]*(=[\r\n=]*)?$/, 'must be base64')
// Query strings give these as text.
const WHOLE_NUMBER = /^-?\d{1,9}$/
const integer = z.union(
  [z.int32(), text.regex(WHOLE_NUMBER, 'must be a whole number').transform(Number)],
  'must be a whole number',
)
const flag = z.union([z.boolean(), z.stringbool()], 'must be true or false')
// Tried in this order because a miss is costly. A query string gives the number as text.
const name = text.transform((value) => (WHOLE_NUMBER.test(value) ? Number(value) : value))
const enumValue = z.union([name, z.int32()], 'must be a name or a number')

const CONTENTS = ['text', 'raw', 'url', 'data']
const part = fields({
  text,
  raw: base64,
  url: text,
  data: z.unknown(),
  filename: text,
  mediaType: text,
  metadata: struct,
}).refine(
  (value) => CONTENTS.filter((key) => (value[key] ?? null) !== null).length === 1,
  'must have exactly one of text, raw, url and data',
)

const messageFields = {
  messageId: text,
  contextId: text,
  taskId: text,
  role: enumValue,
  metadata: struct,
  extensions: list(text),
  referenceTaskIds: list(text),
}
const hookFields = { id: text, url: text, token: text }

const webhook = fields({
  ...hookFields,
  tenant: text,
  taskId: text,
  authentication: fields({ scheme: text, credentials: text }),
})
const send = fields({
  tenant: text,
  message: fields({ ...messageFields, parts: list(part) }),
  configuration: fields({
    taskPushNotificationConfig: webhook,
    historyLength: integer,
    returnImmediately: flag,
  }),
})
const task = fields({ tenant: text, id: text, historyLength: integer })
const webhookKey = fields({ tenant: text, taskId: text, id: text })
const page = { tenant: text, pageSize: integer, pageToken: text }

const legacyPart = z.discriminatedUnion(
  'kind',
  [
    z.object({ kind: z.literal('text'), text, metadata: struct.nullish() }),
    z.object({
      kind: z.literal('data'),
      data: z.looseObject({}, 'must be an object'),
      metadata: struct.nullish(),
    }),
    z.object({
      kind: z.literal('file'),
      file: fields({ bytes: base64, uri: text, name: text, mimeType: text }),
      metadata: struct.nullish(),
    }),
  ],
  'must be text, file or data',
)
const legacyWebhook = fields({
  ...hookFields,
  authentication: fields({ schemes: list(text), credentials: text }),
})
const legacySend = fields({
  message: fields({ ...messageFields, parts: list(legacyPart) }),
  // A send blocks unless it says otherwise. The SDK's translator takes silence for a no.
  configuration: fields({
    pushNotificationConfig: legacyWebhook,
    historyLength: integer,
    blocking: flag,
  }).transform((given) => ({ ...given, blocking: given.blocking ?? true })),
})
const legacyWebhookKey = fields({ id: text, pushNotificationConfigId: text })

const METHODS: Record<Version, Record<string, z.ZodType>> = {
  '1.0': {
    SendMessage: send,
    SendStreamingMessage: send,
    GetTask: task,
    CancelTask: task,
    SubscribeToTask: task,
    ListTasks: fields({
      ...page,
      contextId: text,
      status: enumValue,
      historyLength: integer,
      statusTimestampAfter: text,
      includeArtifacts: flag,
    }),
    CreateTaskPushNotificationConfig: webhook,
    GetTaskPushNotificationConfig: webhookKey,
    DeleteTaskPushNotificationConfig: webhookKey,
    ListTaskPushNotificationConfigs: fields({ ...page, taskId: text }),
    GetExtendedAgentCard: fields({ tenant: text }),
  },
  '0.3': {
    'message/send': legacySend,
    'message/stream': legacySend,
    'tasks/get': task,
    'tasks/cancel': task,
    'tasks/resubscribe': task,
    'tasks/pushNotificationConfig/set': fields({ taskId: text, pushNotificationConfig: legacyWebhook }),
    'tasks/pushNotificationConfig/get': legacyWebhookKey,
    'tasks/pushNotificationConfig/delete': legacyWebhookKey,
    'tasks/pushNotificationConfig/list': task,
    'agent/getAuthenticatedExtendedCard': fields({}),
  },
}

/** No method has the same name in both versions. */
export function versionOfMethod(method: string): Version | undefined {
  return VERSIONS.find((version) => Object.hasOwn(METHODS[version], method))
}

export function parseParams(version: Version, method: string, params: unknown): unknown {
  const result = METHODS[version][method]?.safeParse(params ?? {})
  const issue = result?.error?.issues[0]
  if (issue) throw invalid(`${z.core.toDotPath(issue.path) || 'params'} ${issue.message}`)
  return result?.data
}

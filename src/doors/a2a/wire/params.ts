/**
 * The JSON types of each method's parameters. The SDK's codecs turn anything into the type they expect,
 * so an object given as `text` would reach the agent as "[object Object]".
 */
import { z } from 'zod'
import { VERSIONS, type Version } from '../call.ts'
import { compiled } from '../../../common/compiled.ts'
import { invalid } from '../fault.ts'
import { LEGACY_PARAMS } from './legacy-params.ts'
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

const part = fields({
  text,
  raw: base64,
  url: text,
  data: z.unknown(),
  filename: text,
  mediaType: text,
  metadata: struct,
}).refine(
  (value) => present(value, 'text', 'raw', 'url', 'data').length === 1,
  'must have exactly one of text, raw, url and data',
)

const webhook = fields({
  ...WEBHOOK_FIELDS,
  tenant: text,
  taskId: text,
  authentication: fields({ scheme: text, credentials: text }),
})
const send = fields({
  tenant: text,
  message: fields({ ...MESSAGE_FIELDS, parts: list(part) }),
  configuration: fields({
    acceptedOutputModes: list(text),
    taskPushNotificationConfig: webhook,
    historyLength: integer,
    returnImmediately: flag,
  }),
  metadata: requestMetadata,
})
const task = fields({ tenant: text, id: text, historyLength: integer })
const webhookKey = fields({ tenant: text, taskId: text, id: text })
const page = { tenant: text, pageSize: integer, pageToken: text }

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
  '0.3': LEGACY_PARAMS,
}

/** No method has the same name in both versions. */
export function versionOfMethod(method: string): Version | undefined {
  return VERSIONS.find((version) => Object.hasOwn(METHODS[version], method))
}

export function parseParams(version: Version, method: string, params: unknown): unknown {
  const schema = METHODS[version][method]
  const result = schema && compiled(schema).safeParse(params ?? {})
  const issue = result?.error?.issues[0]
  if (issue) throw invalid(`${z.core.toDotPath(issue.path) || 'params'} ${issue.message}`)
  return result?.data
}

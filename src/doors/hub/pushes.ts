/** Parses the three kinds of message that a hub pushes to a node into one form, `Push`. */
import { randomUUID } from 'node:crypto'
import { Message as A2AMessage } from '@a2a-js/sdk'
import { z } from 'zod'
import { textOf, type Caller, type Part } from '../../../machines/vocabulary.ts'
import { fromWireParts, hopsMetadata } from '../../common/a2a-wire.ts'
import { MAX_ID_LENGTH } from '../../runtime/identity.ts'
import { COORDINATOR, hubCaller, type DispatchChannel } from './wire.ts'

export interface Push {
  readonly source: DispatchChannel
  readonly caller: Caller
  /** Tells a repeat from a new message. A `taskDispatched` push has none. */
  readonly messageId?: string
  /** The prompt, if there is one, and then any files and data. */
  readonly parts: readonly Part[]
  /** The task that the push is about. Only `taskDispatched` may name one that does not exist yet. */
  readonly taskId?: string
  /** What a new task should be called, if that id is free. */
  readonly proposedTaskId?: string
  readonly contextId?: string
  readonly correlationId?: string
  /** The named agent that the push is for. */
  readonly agent?: string
  readonly workspace?: string
  /** Not validated yet. `choiceOf` does that. */
  readonly repository?: unknown
  readonly sessionId?: string
  readonly questionId?: string
  readonly delegationHops?: number
  readonly traceparent?: unknown
  readonly tracestate?: unknown
  /** Why the push is malformed. Its ids were readable, so its sender can be sent a refusal. */
  readonly problem?: string
}

const MESSAGE_TYPE = 'dsh.a2a.message'

/** .NET writes what is absent as `null`, and ProtoJSON as an empty string. */
const optional = (text: z.ZodType<string>) => text.nullish().transform((value) => value || undefined)
const id = z.string().max(MAX_ID_LENGTH)
const nodeId = z.union([id, z.int()]).transform(String)

const hints = z.object({
  agent: optional(id),
  workspace: optional(z.string().trim().max(4096)),
  repository: z.unknown().optional(),
  sessionId: optional(id),
  questionId: optional(id),
  traceparent: z.unknown().optional(),
  tracestate: z.unknown().optional(),
  ...hopsMetadata.shape,
})
const ids = { taskId: optional(id), contextId: optional(id), messageId: optional(id) }
const message = z.looseObject({
  ...ids,
  parts: z.array(z.looseObject({ text: z.string().nullish() })).nullish(),
  metadata: hints.nullish(),
})

/**
 * Each push is parsed in two steps: its ids (`head`), then the rest. With valid ids, a bad push can be refused
 * instead of dropped.
 */
const dispatch = {
  head: z.object({ taskId: id.min(1) }),
  body: z.object({ contextId: optional(id), prompt: z.string().nullish(), metadata: hints.nullish() }),
}
const envelope = {
  head: z.object({
    messageId: optional(id),
    fromNodeId: nodeId,
    toNodeId: nodeId.nullish(),
    correlationId: optional(id),
  }),
  body: z.object({ message }),
}
const payload = {
  head: z.object({ id: id.min(1), toNodeId: nodeId.nullish(), payloadType: z.literal(MESSAGE_TYPE) }),
  body: z.object({ payload: z.object({ workspace: hints.shape.workspace, a2a: message }) }),
}

/** Returns `undefined` for a push that is meant for another node. Throws if even its ids are unreadable. */
export function readPush(method: string, pushed: unknown, ownNodeId: string): Push | undefined {
  const isForOther = ({ toNodeId }: { toNodeId?: string | null }) => toNodeId && toNodeId !== ownNodeId
  if (method === 'taskDispatched') return readDispatch(headOf(dispatch.head, pushed), pushed)
  if (method === 'a2aMessageReceived') {
    const head = headOf(envelope.head, pushed)
    return isForOther(head) ? undefined : readEnvelope(head, pushed)
  }
  const head = headOf(payload.head, pushed)
  return isForOther(head) ? undefined : readPayload(head, pushed)
}

function readDispatch({ taskId }: z.output<typeof dispatch.head>, pushed: unknown): Push {
  const push = { source: 'taskDispatched', caller: COORDINATOR, taskId } as const
  const { data, error } = dispatch.body.safeParse(pushed)
  if (error) return { ...push, parts: [], problem: problemOf(error) }
  return {
    ...push,
    ...data.metadata,
    contextId: data.contextId,
    parts: promptOf([{ text: data.prompt ?? '' }]),
  }
}

function readEnvelope(head: z.output<typeof envelope.head>, pushed: unknown): Push {
  const { correlationId } = head
  const push = { source: 'a2a', caller: hubCaller(`node:${head.fromNodeId}`), correlationId } as const
  const { data, error } = envelope.body.safeParse(pushed)
  if (error) return { ...push, proposedTaskId: correlationId, parts: [], problem: problemOf(error) }
  const { messageId, ...content } = readMessage(data.message)
  return {
    ...push,
    ...content,
    messageId: messageId ?? `delivery:${head.messageId ?? randomUUID()}`,
    proposedTaskId: correlationId ?? messageId,
  }
}

function readPayload(head: z.output<typeof payload.head>, pushed: unknown): Push {
  const push = { source: 'payload', caller: COORDINATOR, correlationId: head.id } as const
  const { data, error } = payload.body.safeParse(pushed)
  if (error) return { ...push, parts: [], problem: problemOf(error) }
  const content = readMessage(data.payload.a2a)
  const workspace = data.payload.workspace ?? content.workspace
  // The payload format reserves `sessionId` but gives it no meaning.
  return { ...push, ...content, messageId: `payload:${head.id}`, workspace, sessionId: undefined }
}

function readMessage(json: z.output<typeof message>) {
  const { messageId, taskId, contextId, parts } = A2AMessage.fromJSON(json)
  return {
    messageId: messageId || undefined,
    taskId: taskId || undefined,
    contextId: contextId || undefined,
    parts: promptOf(fromWireParts(parts)),
    ...json.metadata,
  }
}

/** The hub's protocol joins all text parts into one prompt. */
function promptOf(parts: readonly Part[]): Part[] {
  const text = textOf({ parts }, '').trim()
  return [...(text ? [{ text }] : []), ...parts.filter((part) => !('text' in part))]
}

function headOf<Head>(schema: z.ZodType<Head>, pushed: unknown): Head {
  const { data, error } = schema.safeParse(pushed)
  if (error) throw new Error(problemOf(error))
  return data
}

/** Names the field at fault without quoting its value, which may be private. */
function problemOf({ issues: [issue] }: z.ZodError): string {
  return `malformed push: ${z.core.toDotPath(issue?.path ?? []) || 'its argument'}: ${issue?.message}`
}

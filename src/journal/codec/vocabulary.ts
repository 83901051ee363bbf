/** The schemas of the values in `machines/vocabulary.ts`. */
import { z } from 'zod'
import type { BulkyArtifact, BulkyMessage } from '../../../machines/bulk.ts'
import type { SessionId, TaskId } from '../../../machines/ids.ts'
import type * as Stored from '../../../machines/vocabulary.ts'
import { PARTIES } from '../../../machines/vocabulary.ts'
import { idOf, listOf, shapeOf } from './shape.ts'

/** Whatever was parsed from JSON is JSON, so these schemas do not check nested values. */
export const json = z.custom<Stored.Json>()
export const jsonObject = z.custom<Stored.JsonObject>((value) => typeof value === 'object' && value !== null)

export const caller = shapeOf<Stored.Caller>()({
  door: z.enum(['a2a', 'hub', 'operator']),
  tenant: z.string(),
  authenticated: z.boolean(),
  id: z.string(),
  access: z.enum(['full', 'sandbox', 'workspace']),
  agent: z.string().optional(),
})

export const party = z.enum(PARTIES)

type KeyOfAny<Union> = Union extends unknown ? keyof Union : never
type ValueInAny<Union, Key> = Union extends unknown ? Union[Key & keyof Union] : never

/** One shape for all kinds of part, since gRPC can deliver a data part that has no value. */
const part = shapeOf<{ [Key in KeyOfAny<Stored.Part>]?: ValueInAny<Stored.Part, Key> }>()({
  text: z.string().optional(),
  raw: z.string().optional(),
  url: z.string().optional(),
  data: json.optional(),
  mediaType: z.string().optional(),
  filename: z.string().optional(),
  metadata: jsonObject.optional(),
}) as z.ZodType as z.ZodType<Stored.Part>

export const message = shapeOf<Stored.Message>()({
  messageId: z.string(),
  parts: listOf(part),
  metadata: jsonObject.optional(),
  extensions: listOf(z.string()).optional(),
  referenceTaskIds: listOf(z.string()).optional(),
  acceptsOnlyJson: z.literal(true).optional(),
})

const blob = shapeOf<Stored.BlobRef>()({ taskId: idOf<TaskId>(), name: z.string(), bytes: z.int() })

const storedFile = shapeOf<Stored.StoredFile>()({ blob, filename: z.string(), mediaType: z.string() })

export const artifact = shapeOf<Stored.Artifact>()({
  artifactId: z.string(),
  name: z.string(),
  description: z.string().optional(),
  parts: listOf(storedFile.or(part)),
})

export const bulkyMessage = shapeOf<BulkyMessage>()({ metadata: jsonObject.optional(), blob })

export const bulkyArtifact = shapeOf<BulkyArtifact>()({ name: z.string(), blob })

export const binding = shapeOf<Stored.Binding>()({
  sessionId: idOf<SessionId>(),
  cwd: z.string(),
  presetId: z.string().nullable(),
  workspaceHint: z.string().optional(),
  repository: shapeOf<Stored.RepositoryChoice>()({ name: z.string(), ref: z.string() }).optional(),
  sessionAlias: z.string().optional(),
})

const option = shapeOf<NonNullable<Stored.Question['options']>[number]>()({
  label: z.string(),
  description: z.string().optional(),
})

const question = shapeOf<Stored.Question>()({
  id: z.string(),
  question: z.string(),
  header: z.string().optional(),
  options: listOf(option).optional(),
  multiSelect: z.boolean().optional(),
})

export const inputRequest = z.discriminatedUnion('kind', [
  shapeOf<Stored.QuestionRequest>()({
    kind: z.literal('question'),
    id: z.string(),
    questions: listOf(question),
  }),
  shapeOf<Stored.ApprovalRequest>()({
    kind: z.literal('approval'),
    id: z.string(),
    toolName: z.string(),
    reason: z.string().optional(),
    arguments: json.optional(),
    unclearAnswers: z.int().optional(),
  }),
])

export const usage = shapeOf<Stored.Usage>()({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cacheReadTokens: z.number(),
  reasoningTokens: z.number(),
})

export const taskTrace = shapeOf<Stored.TaskTrace>()({
  traceparent: z.string(),
  tracestate: z.string().optional(),
  parent: z.string().optional(),
})

export const failure = shapeOf<Stored.Failure>()({ code: z.string(), message: z.string() })

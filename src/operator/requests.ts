/** Requests arrive as JSON from a browser or another process, so each is checked here. */
import { z } from 'zod'
import { ConversationKey, TaskId } from '../../machines/ids.ts'
import { invalid } from '../../machines/refusal.ts'
import { TASK_STATES, type Json } from '../../machines/vocabulary.ts'
import { AGENT_ID } from '../common/agents.ts'
import { questionAnswers } from '../common/answers.ts'
import type { TaskCursor } from '../journal/journal.ts'

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const

export const MAX_ERASURES_AT_ONCE = 500

const id = z.string().regex(/^\P{Cc}{1,256}$/u, 'takes 1 to 256 characters, none of them a control character')
const agent = z.string().regex(AGENT_ID, "takes an agent's id, or default").optional()
const text = z.string().regex(/\S/, 'must not be empty')
const date = z.iso.date('takes a date such as 2027-01-31')
const callerName = z.string().regex(/^\P{Cc}{1,520}$/u, 'takes the id or the name of a caller')
const cursor = z
  .string()
  .regex(/^\d{1,15}\.[\w-]+$/, 'is not one that an earlier page gave')
  .transform((value): TaskCursor => ({
    statusAt: Number.parseInt(value),
    taskId: TaskId(value.split('.')[1] ?? ''),
  }))

export function encodeCursor(at: TaskCursor | undefined): string | undefined {
  return at && `${at.statusAt}.${at.taskId}`
}

export const taskRequest = parser({ taskId: id })
export const sessionRequest = parser({ sessionId: id })
export const answerRequest = parser({
  taskId: id,
  text: text.optional(),
  answers: questionAnswers.optional(),
  requestId: id.optional(),
  messageId: id.optional(),
})
export const factsRequest = parser({ taskId: id.transform(TaskId), afterSeq: z.int().min(0).default(0) })
export const partAddress = parser({
  taskId: id.transform(TaskId),
  seq: z.int().min(1),
  index: z.int().min(0),
})
export const timelineRequest = parser({
  conversationKey: id.transform(ConversationKey),
  cursor: cursor.optional(),
})
export const sendRequest = parser({
  text,
  files: z
    .array(z.strictObject({ filename: z.string(), mediaType: z.string(), raw: z.base64() }))
    .default([]),
  contextId: id.optional(),
  agent,
  repository: z.strictObject({ name: id, ref: id }).optional(),
  outputSchema: z.custom<Json>().optional(),
})
export const nameRequest = parser({ name: id, agent })
export const callerRequest = parser({ caller: callerName })
export const forgetRequest = parser({
  conversationKeys: z.array(id.transform(ConversationKey)).max(MAX_ERASURES_AT_ONCE),
})
export const pageRequest = parser({ after: z.string().default('').transform(ConversationKey) })
export const drainRequest = parser({ withTimeout: z.boolean().optional() })
export const importRequest = parser({ directory: text })
export const logFilter = parser({ level: z.enum(LOG_LEVELS).default('debug'), afterSeq: z.int().default(0) })
export const periodRequest = parser({ days: z.int().min(1).max(366) })
export const usageFilter = parser({
  since: date.optional(),
  until: date.optional(),
  caller: text.optional(),
  agent: id.optional(),
})
export const taskFilter = parser({
  states: z
    .array(z.enum(TASK_STATES))
    .min(1)
    .default([...TASK_STATES]),
  door: z.enum(['a2a', 'hub', 'operator']).optional(),
  caller: callerName.optional(),
  agent,
  contextId: id.optional(),
  search: z.string().trim().min(1, 'must not be empty').max(520, 'takes at most 520 characters').optional(),
  cursor: cursor.optional(),
  limit: z.int().min(1).max(200).default(50),
})

function parser<Shape extends z.ZodRawShape>(shape: Shape) {
  const schema = z.strictObject(shape)
  return (input: unknown) => {
    const { data, error } = schema.safeParse(input ?? {})
    if (!error) return data
    const problems = error.issues.map(({ path, message }) => `${String(path[0] ?? 'request')}: ${message}`)
    throw invalid(problems.join('; '))
  }
}

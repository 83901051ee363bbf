/** The schema of each fact in `machines/facts.ts`. A field that older facts lack must be optional. */
import { z } from 'zod'
import type * as Facts from '../../../machines/facts.ts'
import type { TaskId } from '../../../machines/ids.ts'
import { TERMINAL_STATES } from '../../../machines/vocabulary.ts'
import { idOf, shapeOf } from './shape.ts'
import {
  artifact,
  binding,
  bulkyArtifact,
  bulkyMessage,
  caller,
  failure,
  inputRequest,
  jsonObject,
  message,
  party,
  taskTrace,
  usage,
} from './vocabulary.ts'

type Type = Facts.Fact['type']
type Body<Of extends Type> = Omit<Extract<Facts.Fact, { type: Of }>, 'type'>

const taskId = idOf<TaskId>()
const by = party.optional()
const workedMs = z.number()
const callSeq = z.int().optional()
const toolCall = { name: z.string(), callId: z.string().optional(), summary: z.string().optional() }
const todo = z.object({ content: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) })
const job = z.object({ id: z.string(), summary: z.string() })

export const FACT_SCHEMAS: { readonly [Of in Type]: z.ZodType<Body<Of>> } = {
  sessionBound: shapeOf<Body<'sessionBound'>>()({
    binding,
    cause: z.enum(['firstTask', 'import', 'reset']),
    by,
  }),
  erasureBegun: shapeOf<Body<'erasureBegun'>>()({ by: party }),
  erased: shapeOf<Body<'erased'>>()({}),
  taskAccepted: shapeOf<Body<'taskAccepted'>>()({
    taskId,
    contextId: z.string(),
    caller,
    title: z.string(),
    queueTimeoutMs: z.number().nullable(),
    alias: z.string().optional(),
    messageId: z.string().optional(),
    trace: taskTrace.optional(),
    origin: jsonObject.optional(),
  }),
  messageReceived: shapeOf<Body<'messageReceived'>>()({ taskId, message: message.or(bulkyMessage), by }),
  taskHeld: shapeOf<Body<'taskHeld'>>()({
    taskId,
    byTaskId: taskId.nullable(),
    byChat: z.literal(true).optional(),
  }),
  workStarted: shapeOf<Body<'workStarted'>>()({ taskId, promptId: z.string().optional() }),
  stepFinished: shapeOf<Body<'stepFinished'>>()({ taskId, workedMs }),
  timeWorked: shapeOf<Body<'timeWorked'>>()({ taskId, workedMs }),
  backgroundChanged: shapeOf<Body<'backgroundChanged'>>()({ taskId, toolName: z.string().nullable() }),
  turnPaused: shapeOf<Body<'turnPaused'>>()({ taskId, workedMs, callSeq }),
  turnInterrupted: shapeOf<Body<'turnInterrupted'>>()({ taskId, workedMs }),
  usageRecorded: shapeOf<Body<'usageRecorded'>>()({ taskId, caller, usage }),
  answerWritten: shapeOf<Body<'answerWritten'>>()({
    taskId,
    text: z.string(),
    replace: z.boolean(),
    last: z.boolean(),
    isJson: z.literal(true).optional(),
  }),
  toolCalled: shapeOf<Body<'toolCalled'>>()({ taskId, ...toolCall }),
  toolReturned: shapeOf<Body<'toolReturned'>>()({ taskId, ...toolCall, succeeded: z.boolean() }),
  todosWritten: shapeOf<Body<'todosWritten'>>()({ taskId, todos: z.array(todo).readonly() }),
  jobsChanged: shapeOf<Body<'jobsChanged'>>()({ taskId, jobs: z.array(job).readonly() }),
  artifactPublished: shapeOf<Body<'artifactPublished'>>()({ taskId, artifact: artifact.or(bulkyArtifact) }),
  inputRequested: shapeOf<Body<'inputRequested'>>()({
    taskId,
    request: inputRequest,
    workedMs,
    callSeq,
    usage: usage.optional(),
  }),
  inputResolved: shapeOf<Body<'inputResolved'>>()({ taskId, granted: z.boolean().optional(), by }),
  historySaved: shapeOf<Body<'historySaved'>>()({ taskId, length: z.number() }),
  taskEnded: shapeOf<Body<'taskEnded'>>()({
    taskId,
    state: z.enum(TERMINAL_STATES),
    failure: failure.optional(),
    by,
    usage: usage.optional(),
  }),
}

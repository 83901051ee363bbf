/**
 * What an operator can see and do. Everything here is JSON, and this file holds types only, so a
 * browser bundle can import it. Times are epoch ms. A method that fails rejects with a message to show.
 */
import type { Fact } from '../../machines/facts.ts'
import type {
  Binding,
  Caller,
  Failure,
  InputRequest,
  JsonObject,
  Party,
  TaskState,
  Usage,
} from '../../machines/vocabulary.ts'
import type { QuestionAnswer } from '../common/answers.ts'

export interface Operator {
  /** Answers whatever state the node is in. */
  status(): Promise<Status>
  /** The latest first. Queued tasks, if only they are asked for, come in the order in which they will start. */
  tasks(filter: TaskFilter): Promise<TaskRows>
  /** `taskId` may also be the id that a hub caller gave the task, here and below. */
  task(request: { taskId: string }): Promise<TaskDetail>
  cancel(request: { taskId: string }): Promise<TaskRow>
  answer(request: AnswerRequest): Promise<TaskRow>
  /** The facts of a conversation's latest tasks; with `cursor`, of those before. */
  timeline(request: { conversationKey: string; cursor?: string }): Promise<Timeline>
  /** The log ring at `level` and above, oldest first. */
  logs(filter: { level?: LogLevel; afterSeq?: number }): Promise<LogEntry[]>
  /** Drops the hub connection, or the wait before the next attempt, and connects at once. */
  reconnect(): Promise<Status>
}

/** It needs `text`, `answers` or both. */
export interface AnswerRequest {
  readonly taskId: string
  readonly text?: string
  readonly answers?: readonly QuestionAnswer[]
  /** With it, the answer is refused if the task has moved on to another question. */
  readonly requestId?: string
  /** Lets the sender tell its own answer from somebody else's among the task's facts. */
  readonly messageId?: string
}

export interface DoorStatuses {
  readonly a2a: A2aStatus
  readonly hub: HubStatus
}

export interface Status extends DoorStatuses {
  /** The node's clock, against which to measure the other times. */
  readonly now: number
  readonly startedAt: number
  readonly version: string
  readonly dshVersion?: string
  readonly state: 'recovering' | 'refusing' | 'running' | 'draining' | 'degraded' | 'stopping' | 'stopped'
  /** Why the node takes no work. */
  readonly problem?: string
  /** Why the settings on disk are not in force, each with its file and line. */
  readonly settingsProblems: readonly string[]
  /** The default agent first. Only a running node that has named agents lists any. */
  readonly agents?: readonly AgentStatus[]
  /** It shares its journal with other nodes. Its slots, live agents, activity and log are still its own. */
  readonly isReplica?: boolean
  readonly slotsInUse: number
  readonly slotLimit: number
  readonly liveAgents: number
  /** The stored tasks by state. `submitted` is the depth of the queue. */
  readonly tasks: Readonly<Record<TaskState, number>>
  /** The last hour at most, oldest first and without gaps. It starts afresh with the node. */
  readonly activity: readonly ActivitySample[]
}

export interface AgentStatus {
  /** `default` for the agent at the root. */
  readonly id: string
  /** As on its card. */
  readonly name: string
  readonly description: string
  /** Where it is served, below the A2A door's address. */
  readonly path: string
  /** Of its new conversations. `null`: dsh's default. */
  readonly model: string | null
  readonly preset: string | null
  readonly maxTokensPerTask: number | null
}

export interface A2aStatus {
  readonly state: 'off' | 'listening' | 'failed'
  readonly connections?: number
  /** The memory that requests and replies are charged for. */
  readonly bytesInFlight?: number
  /** Counted since the door opened, like `authFailures`. */
  readonly shedConnections?: number
  readonly authFailures?: number
  /** Where it listens. */
  readonly url?: string
  /** Where its card tells callers to go, which follows `server.publicUrl`. */
  readonly advertised?: { readonly url: string; readonly grpcAddress: string | null }
  readonly problem?: string
}

export interface HubStatus {
  /** Only `ready` means that the hub has accepted this node. */
  readonly state:
    | 'off'
    | 'misconfigured'
    | 'waiting'
    | 'connecting'
    | 'registering'
    | 'ready'
    | 'backingOff'
    | 'closed'
  readonly url?: string
  readonly nodeId?: string
  /** What is misconfigured, or why the last attempt failed. */
  readonly problem?: string
  readonly lastHeartbeatAt?: number
  readonly nextRetryAt?: number
  readonly bufferedEvents?: number
  readonly droppedEvents?: number
}

/** What happened from `at` until the next sample. */
export interface ActivitySample {
  readonly at: number
  readonly accepted: number
  readonly completed: number
  /** Failed or rejected. */
  readonly failed: number
  /** From acceptance to completion. `null` if no task completed. */
  readonly meanLatencyMs: number | null
  readonly maxLatencyMs: number | null
}

export interface UsageByCaller {
  /** Those nearest to their budget first, then those who used most. */
  readonly callers: readonly CallerUsage[]
  /** How many more there are. */
  readonly omitted: number
  /** When daily budgets start afresh. */
  readonly renewsAt: number
  /** The default agent's. */
  readonly maxTokensPerTask: number | null
}

export interface CallerUsage extends Usage, Pick<Caller, 'door' | 'id'> {
  readonly tasks: number
  /** What budgets count. */
  readonly totalTokens: number
  /** Today's, whatever the period. */
  readonly budget?: { readonly used: number; readonly limit: number }
}

export interface TaskFilter {
  /** Left out, every state. */
  readonly states?: readonly TaskState[]
  readonly door?: Caller['door']
  /** A caller's id, or its name in lists, such as `a2a:ci`. It and `door` match whoever began the task's conversation. */
  readonly caller?: string
  /** An agent's id, or `default`. It need not be in the settings any more. */
  readonly agent?: string
  readonly contextId?: string
  /** Words that must all be in the task's messages or answer; or a caller's name; or an id or its start. */
  readonly search?: string
  /** The `next` of the page before. */
  readonly cursor?: string
  /** 50 unless given, and at most 200. */
  readonly limit?: number
}

export interface TaskRows {
  readonly tasks: readonly TaskRow[]
  readonly next?: string
  /** A search may have missed tasks that are not in the index yet. Each search indexes more of them. */
  readonly isIndexing?: boolean
}

export interface TaskRow {
  readonly id: string
  /** The id that a hub caller knows it by. */
  readonly alias?: string
  /** The start of the prompt. Like every text from a caller or an agent, it is plain text. */
  readonly title: string
  readonly state: TaskState
  /** Its `agent` is the named agent that the task is for. */
  readonly caller: Caller
  readonly contextId: string
  readonly conversationKey: string
  /** The dsh session that it runs in. A later reset does not change it. */
  readonly sessionId?: string
  readonly createdAt: number
  readonly statusAt: number
  /** From its acceptance to its end, or to now. */
  readonly elapsedMs: number
  /** A working task's current step: the tool that it called last. */
  readonly tool?: string
  /** A queued task's current step: the task ahead of it that waits for input. */
  readonly heldByTaskId?: string
  /** A queued task's current step: it waits behind a turn that a person began in dsh's chat. */
  readonly heldByChat?: true
  /** What a task in `input-required` asks, with the same in words. */
  readonly question?: InputRequest & { readonly text: string }
  readonly failure?: Failure
  readonly usage?: Usage
}

export interface TaskDetail extends TaskRow {
  /** The prompt, then each question and its answer. Files appear by name. */
  readonly messages: readonly { readonly from: 'caller' | 'agent'; readonly text: string }[]
  readonly answer: string
  readonly artifacts: readonly string[]
}

export interface Timeline {
  readonly conversationKey: string
  /** An imported conversation has none until its first task. */
  readonly contextId?: string
  /** The default agent's conversations have none. */
  readonly agent?: string
  readonly binding?: Binding
  /** The conversation machine's state value, such as `{task: {working: 'running'}, agent: {live: 'inTurn'}}`. */
  readonly machine: { readonly task: StateValue; readonly agent: StateValue }
  readonly tasks: readonly TaskRow[]
  /** Oldest first. A jump in `seq` marks facts that were left out or joined. */
  readonly facts: readonly TimelineFact[]
  readonly next?: string
}

export type StateValue = string | { readonly [state: string]: StateValue | undefined }

export interface TimelineFact {
  readonly seq: number
  /** Absent from a fact that was too big to read. */
  readonly at?: number
  readonly type: Fact['type']
  readonly taskId?: string
  /** Its content, shortened: a prompt, a tool's name, a final state. It may be empty. */
  readonly detail: string
  /** Who gave the command, for a fact that an answer, a cancellation or a repair led to. */
  readonly by?: Party
}

export type LogLevel = 'debug' | 'info' | 'warn' | 'error'

export interface LogEntry {
  /** Counts from 1, so a reader can ask for what it has not seen. */
  readonly seq: number
  readonly time: string
  readonly level: LogLevel
  readonly message: string
  readonly fields?: JsonObject
}

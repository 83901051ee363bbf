/** A task as callers see it, built by applying its facts in order. */
import type { Job, Todo, ToolCall } from './activity.ts'
import type { BulkyArtifact, BulkyMessage } from './bulk.ts'
import { isInternal, stateAfter, type Recorded, type TaskAccepted, type TaskFact } from './facts.ts'
import type { ConversationKey, TaskId } from './ids.ts'
import { addUsage } from './usage.ts'
import type {
  Artifact,
  Caller,
  Failure,
  InputRequest,
  JsonObject,
  Message,
  TaskState,
  TaskTrace,
  Usage,
} from './vocabulary.ts'

export type HistoryEntry<Content = Message | BulkyMessage> =
  | { readonly from: 'caller'; readonly message: Content }
  | { readonly from: 'agent'; readonly request: InputRequest }

export interface Task {
  readonly id: TaskId
  readonly conversationKey: ConversationKey
  readonly contextId: string
  readonly caller: Caller
  readonly title: string
  readonly alias?: string
  readonly origin?: JsonObject
  readonly trace?: TaskTrace
  /** The `seq` of the last fact applied. A subscriber that starts after it misses nothing and sees nothing twice. */
  readonly seq: number
  readonly state: TaskState
  readonly createdAt: number
  /** When `state` last changed. */
  readonly statusAt: number
  readonly history: readonly HistoryEntry[]
  /** Empty while the agent has written nothing. */
  readonly answer: string
  readonly answerIsJson?: true
  readonly artifacts: readonly (Artifact | BulkyArtifact)[]
  /** Set while the state is `input-required`. */
  readonly inputRequest?: InputRequest
  /** The task ahead of this one that asked for input. */
  readonly heldByTaskId?: TaskId
  /** The task waits behind a turn that a person began in dsh's chat. */
  readonly heldByChat?: true
  /** The tool that a working task called last. */
  readonly tool?: string
  /** The tool call that most recently began or ended, while the task works. `succeeded` is absent until it ends. */
  readonly toolCall?: ToolCall & { readonly succeeded?: boolean }
  readonly todos?: readonly Todo[]
  /** The background jobs that are running, or that were running when the agent last worked on the task. */
  readonly runningJobs?: readonly Job[]
  readonly failure?: Failure
  readonly usage?: Usage
}

/** A task whose large messages and artifacts have been read back from their blobs. */
export interface WholeTask extends Task {
  readonly history: readonly HistoryEntry<Message>[]
  readonly artifacts: readonly Artifact[]
}

/** A fact, with the task as it stood just after that fact. */
export interface TaskUpdate {
  readonly fact: Recorded<TaskFact>
  readonly task: Task
}

function startTask(conversationKey: ConversationKey, fact: Recorded<TaskAccepted>): Task {
  return {
    id: fact.taskId,
    conversationKey,
    contextId: fact.contextId,
    caller: fact.caller,
    title: fact.title,
    alias: fact.alias,
    origin: fact.origin,
    trace: fact.trace,
    seq: fact.seq,
    state: 'submitted',
    createdAt: fact.at,
    statusAt: fact.at,
    history: [],
    answer: '',
    answerIsJson: undefined,
    artifacts: [],
    inputRequest: undefined,
    heldByTaskId: undefined,
    heldByChat: undefined,
    tool: undefined,
    toolCall: undefined,
    todos: undefined,
    runningJobs: undefined,
    failure: undefined,
    usage: undefined,
  }
}

export function advanceTask(task: Task, fact: Recorded<TaskFact>): Task {
  const next: Draft = { ...task, seq: fact.seq }
  const state = stateAfter(fact)
  if (state) {
    next.state = state
    next.statusAt = fact.at
    next.inputRequest = next.heldByTaskId = next.heldByChat = next.tool = next.toolCall = undefined
  }
  addContent(next, fact)
  return next
}

/** Folds one task's facts, which must begin with its acceptance. */
export function foldTask(conversationKey: ConversationKey, facts: readonly Recorded<TaskFact>[]): Task {
  const [first, ...rest] = facts
  if (first?.type !== 'taskAccepted') throw new Error("a task's facts must begin with taskAccepted")
  return rest.reduce(advanceTask, startTask(conversationKey, first))
}

type Draft = { -readonly [Key in keyof Task]: Task[Key] }

function addContent(task: Draft, fact: TaskFact): void {
  if (isInternal(fact)) return
  switch (fact.type) {
    case 'messageReceived':
      task.history = [...task.history, { from: 'caller', message: fact.message }]
      return
    case 'taskHeld':
      task.heldByTaskId = fact.byTaskId ?? undefined
      task.heldByChat = fact.byChat
      return
    case 'answerWritten':
      task.answer = fact.replace ? fact.text : task.answer + fact.text
      task.answerIsJson = fact.isJson
      return
    case 'toolCalled':
      task.tool = fact.name
      task.toolCall = { name: fact.name, callId: fact.callId, summary: fact.summary }
      return
    case 'toolReturned':
      task.toolCall = {
        name: fact.name,
        callId: fact.callId,
        summary: fact.summary,
        succeeded: fact.succeeded,
      }
      return
    case 'todosWritten':
      task.todos = fact.todos
      return
    case 'jobsChanged':
      task.runningJobs = fact.jobs.length > 0 ? fact.jobs : undefined
      return
    case 'workStarted':
      // A new turn may run on a new agent, which reports its own running jobs.
      if (fact.promptId !== undefined) task.runningJobs = undefined
      return
    case 'artifactPublished':
      task.artifacts = [...task.artifacts, fact.artifact]
      return
    case 'inputRequested':
      task.inputRequest = fact.request
      task.history = [...task.history, { from: 'agent', request: fact.request }]
      task.usage = addUsage(task.usage, fact.usage)
      return
    case 'usageRecorded':
      task.usage = addUsage(task.usage, fact.usage)
      return
    case 'taskEnded':
      task.failure = fact.failure
      task.usage = addUsage(task.usage, fact.usage)
      return
    case 'taskAccepted':
    case 'inputResolved':
      return
  }
}

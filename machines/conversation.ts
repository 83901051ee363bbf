/** The state of a conversation, built by applying its facts in order. The machine decides from this alone. */
import type { Recorded, TaskAccepted, TaskFact, WorkStarted } from './facts.ts'
import type { ConversationKey, TaskId } from './ids.ts'
import { addUsage } from './usage.ts'
import {
  ownerOf,
  type Binding,
  type Caller,
  type InputRequest,
  type TaskTrace,
  type Usage,
} from './vocabulary.ts'

/** A tool call that the session shows as started, but that was held back before it could run. */
export interface HeldCall {
  /** The `seq` of the call's event in the dsh session. */
  readonly seq: number
  /** The caller's decision, if the call was waiting for approval. */
  readonly granted?: boolean
}

export interface OpenTask {
  readonly id: TaskId
  readonly caller: Caller
  readonly title: string
  readonly alias?: string
  readonly messageId?: string
  readonly contextId: string
  readonly trace?: TaskTrace
  /** When the task was accepted or answered. Cleared when it starts working. */
  readonly queuedAt?: number
  readonly queueTimeoutMs: number | null
  /** The agent has been given a prompt of this task and has not finished it. The turn may be running or paused. */
  readonly turnOpen: boolean
  /** The agent is free to run tools, so losing it now counts as an interruption. */
  readonly isActing: boolean
  /** The current prompt's id in the session. Unset before the first prompt, and in journal format 1. */
  readonly promptId?: string
  /** The latest turn is a continuation: it picks up a prompt that an earlier turn began. */
  readonly isContinued: boolean
  /** How often in a row the agent was interrupted without finishing a step. */
  readonly interruptions: number
  readonly heldCall?: HeldCall
  /** The tool that started background work which is still running. */
  readonly backgroundTool?: string
  readonly usage?: Usage
  /** The agent's latest question or approval request. */
  readonly request?: InputRequest
  /** When the agent made that request. Set only while it is unanswered, and the task is then called parked. */
  readonly parkedAt?: number
  readonly workedMs: number
  readonly heldByTaskId: TaskId | null
}

export interface Conversation {
  readonly key: ConversationKey
  /** The `seq` of the last fact. */
  readonly version: number
  /** `owner` and `contextId` come from the first task. An imported conversation has neither until it gets one. */
  readonly owner?: string
  readonly contextId?: string
  readonly binding?: Binding
  /** How many events dsh's session must have at least. Fewer means lost history. `null` before the first prompt. */
  readonly historyLength: number | null
  /** Set from the start of an erasure until a reset. `erasedSeq` is the `seq` of the fact that finished it. */
  readonly erasure?: { readonly erasedSeq: number | null }
  /** The tasks that have not ended, in arrival order. Only the first can be anything but queued. */
  readonly tasks: readonly OpenTask[]
}

export function emptyConversation(key: ConversationKey): Conversation {
  return {
    key,
    version: 0,
    owner: undefined,
    contextId: undefined,
    binding: undefined,
    historyLength: null,
    erasure: undefined,
    tasks: [],
  }
}

export function isBeingErased({ erasure }: Pick<Conversation, 'erasure'>): boolean {
  return erasure?.erasedSeq === null
}

/** The one reducer, for the live machine and for replay. */
export function applyFact(before: Conversation, fact: Recorded): Conversation {
  const version = fact.seq
  switch (fact.type) {
    case 'sessionBound': {
      const historyLength = fact.cause === 'import' ? 0 : null
      return { ...before, version, binding: fact.binding, historyLength, erasure: undefined }
    }
    case 'erasureBegun':
      return { ...before, version, erasure: { erasedSeq: null } }
    case 'erased':
      return { ...before, version, historyLength: null, erasure: { erasedSeq: version } }
    case 'taskAccepted':
      return {
        ...before,
        version,
        owner: before.owner ?? ownerOf(fact.caller),
        contextId: fact.contextId,
        tasks: [...before.tasks, openTask(fact)],
      }
    case 'workStarted':
      return { ...change(before, fact), historyLength: before.historyLength ?? 0 }
    case 'historySaved':
      return { ...before, version, historyLength: fact.length }
    case 'taskEnded':
      return { ...before, version, tasks: before.tasks.filter((task) => task.id !== fact.taskId) }
    default:
      return change(before, fact)
  }
}

function openTask({
  taskId,
  caller,
  title,
  alias,
  messageId,
  contextId,
  trace,
  at,
  queueTimeoutMs,
}: Recorded<TaskAccepted>): OpenTask {
  return {
    id: taskId,
    caller,
    title,
    alias,
    messageId,
    contextId,
    trace,
    queuedAt: at,
    queueTimeoutMs,
    turnOpen: false,
    isActing: false,
    promptId: undefined,
    isContinued: false,
    interruptions: 0,
    heldCall: undefined,
    backgroundTool: undefined,
    usage: undefined,
    request: undefined,
    parkedAt: undefined,
    workedMs: 0,
    heldByTaskId: null,
  }
}

function change(before: Conversation, fact: Recorded<TaskFact>): Conversation {
  const tasks = before.tasks.map((task) => {
    const changes = task.id === fact.taskId && changesOf(task, fact)
    return changes ? { ...task, ...changes } : task
  })
  return { ...before, version: fact.seq, tasks }
}

function changesOf(task: OpenTask, fact: Recorded<TaskFact>): Partial<OpenTask> | undefined {
  const held = (seq?: number) => (seq === undefined ? task.heldCall : { seq })
  switch (fact.type) {
    case 'taskHeld':
      return { heldByTaskId: fact.byTaskId }
    case 'workStarted':
      return { turnOpen: true, isActing: true, queuedAt: undefined, ...startOf(task, fact) }
    case 'stepFinished':
      return { workedMs: fact.workedMs, interruptions: 0, heldCall: undefined }
    case 'timeWorked':
      return { workedMs: fact.workedMs }
    case 'backgroundChanged':
      return { backgroundTool: fact.toolName ?? undefined }
    case 'turnPaused':
      return { workedMs: fact.workedMs, isActing: false, heldCall: held(fact.callSeq) }
    case 'turnInterrupted':
      return { workedMs: fact.workedMs, isActing: false, interruptions: task.interruptions + 1 }
    case 'usageRecorded':
      return { usage: addUsage(task.usage, fact.usage) }
    case 'inputRequested': {
      const { request, workedMs, callSeq, at: parkedAt } = fact
      const turnOpen = request.kind === 'approval'
      const isActing = turnOpen && callSeq === undefined
      const heldCall = callSeq === undefined ? undefined : held(callSeq)
      return { request, workedMs, parkedAt, turnOpen, isActing, heldCall, interruptions: 0 }
    }
    case 'inputResolved':
      return {
        parkedAt: undefined,
        queuedAt: fact.at,
        heldCall: task.heldCall && { seq: task.heldCall.seq, granted: fact.granted },
      }
    case 'taskAccepted':
    case 'messageReceived':
    case 'answerWritten':
    case 'toolCalled':
    case 'toolReturned':
    case 'todosWritten':
    case 'jobsChanged':
    case 'artifactPublished':
    case 'historySaved':
    case 'taskEnded':
      return undefined
  }
}

function startOf(task: OpenTask, { promptId }: WorkStarted): Partial<OpenTask> {
  // Without a prompt id the same turn resumes, so the held call now runs. A new turn never runs it.
  if (promptId === undefined) return { heldCall: undefined }
  if (promptId === task.promptId) return { isContinued: true }
  return { promptId, isContinued: false, backgroundTool: undefined }
}

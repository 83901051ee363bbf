/** What must be known about a conversation to decide its next step: the fold of its facts. */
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
  /** Its place in the session. */
  readonly seq: number
  /** The caller's decision, if it waited for approval. */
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
  /** When it was accepted or answered, for as long as it has not begun to work since. */
  readonly queuedAt?: number
  readonly queueTimeoutMs: number | null
  /** The agent was given a prompt of this task and has not finished with it, be it at work or not. */
  readonly turnOpen: boolean
  /** Nothing holds the agent back, so losing it now is an interruption. */
  readonly isActing: boolean
  /** Unset before the first prompt, and for one that format 1 gave. */
  readonly promptId?: string
  /** The latest turn went on from an earlier one with the same prompt. */
  readonly isContinued: boolean
  /** How often in a row the agent was interrupted without finishing a step. */
  readonly interruptions: number
  readonly heldCall?: HeldCall
  /** The tool that has left work running beside the turn. */
  readonly backgroundTool?: string
  readonly usage?: Usage
  /** The last thing that the agent asked for. */
  readonly request?: InputRequest
  /** When the agent asked, for as long as the request is unanswered. */
  readonly parkedAt?: number
  readonly workedMs: number
  readonly heldByTaskId: TaskId | null
}

export interface Conversation {
  readonly key: ConversationKey
  /** The `seq` of the last fact. */
  readonly version: number
  /** Those of its first task. An imported conversation has neither until then. */
  readonly owner?: string
  readonly contextId?: string
  readonly binding?: Binding
  /** The least that dsh must have of the session; `null` while it was never prompted. */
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
  // The same turn goes on, so the call that was held back now runs. In a new turn it never does.
  if (promptId === undefined) return { heldCall: undefined }
  if (promptId === task.promptId) return { isContinued: true }
  return { promptId, isContinued: false, backgroundTool: undefined }
}

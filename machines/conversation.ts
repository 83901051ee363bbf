/** What must be known about a conversation to decide its next step: the fold of its facts. */
import type { Recorded, TaskAccepted, TaskFact } from './facts.ts'
import type { ConversationKey, TaskId } from './ids.ts'
import { ownerOf, type Binding, type Caller, type InputRequest } from './vocabulary.ts'

export interface OpenTask {
  readonly id: TaskId
  readonly caller: Caller
  readonly title: string
  readonly queueTimeoutMs: number | null
  /** The agent holds a prompt of this task and has not finished with it. */
  readonly turnOpen: boolean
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
    tasks: [],
  }
}

/** The one reducer, for the live machine and for replay. */
export function applyFact(before: Conversation, fact: Recorded): Conversation {
  const version = fact.seq
  switch (fact.type) {
    case 'sessionBound':
      return { ...before, version, binding: fact.binding, historyLength: fact.cause === 'import' ? 0 : null }
    case 'taskAccepted':
      return {
        ...before,
        version,
        owner: before.owner ?? ownerOf(fact.caller),
        contextId: fact.contextId,
        tasks: [...before.tasks, openTask(fact)],
      }
    case 'taskHeld':
      return change(before, fact, { heldByTaskId: fact.byTaskId })
    case 'workStarted':
      return { ...change(before, fact, { turnOpen: true }), historyLength: before.historyLength ?? 0 }
    case 'inputRequested': {
      const { request, workedMs, at } = fact
      return change(before, fact, { request, workedMs, parkedAt: at, turnOpen: request.kind === 'approval' })
    }
    case 'inputResolved':
      return change(before, fact, { parkedAt: undefined })
    case 'historySaved':
      return { ...before, version, historyLength: fact.length }
    case 'taskEnded':
      return { ...before, version, tasks: before.tasks.filter((task) => task.id !== fact.taskId) }
    case 'messageReceived':
    case 'answerWritten':
    case 'toolCalled':
    case 'artifactPublished':
      return { ...before, version }
  }
}

function openTask({ taskId, caller, title, queueTimeoutMs }: TaskAccepted): OpenTask {
  return {
    id: taskId,
    caller,
    title,
    queueTimeoutMs,
    turnOpen: false,
    request: undefined,
    parkedAt: undefined,
    workedMs: 0,
    heldByTaskId: null,
  }
}

function change(before: Conversation, fact: Recorded<TaskFact>, changes: Partial<OpenTask>): Conversation {
  const tasks = before.tasks.map((task) => (task.id === fact.taskId ? { ...task, ...changes } : task))
  return { ...before, version: fact.seq, tasks }
}

/**
 * Everything the journal stores about a conversation. Facts say what happened, never which state
 * the machine was in, so the machine can change without touching stored data.
 */
import type { ActivityFact } from './activity.ts'
import type { BulkyArtifact, BulkyMessage } from './bulk.ts'
import type { TaskId } from './ids.ts'
import type {
  Artifact,
  Binding,
  Caller,
  Failure,
  InputRequest,
  JsonObject,
  Message,
  Party,
  TaskState,
  TaskTrace,
  TerminalState,
  Usage,
} from './vocabulary.ts'

export interface SessionBound {
  readonly type: 'sessionBound'
  readonly binding: Binding
  /** An imported session already holds history, so it is never created anew. */
  readonly cause: 'firstTask' | 'import' | 'reset'
  /** Who reset the conversation. */
  readonly by?: Party
}

/** The conversation refuses all messages from this fact until `erased`. A crash does not stop the erasure. */
export interface ErasureBegun {
  readonly type: 'erasureBegun'
  readonly by: Party
}

/** The conversation's earlier tasks are deleted, along with everything that its sessions left in dsh and on disk. */
export interface Erased {
  readonly type: 'erased'
}

export interface TaskAccepted {
  readonly type: 'taskAccepted'
  readonly taskId: TaskId
  readonly contextId: string
  readonly caller: Caller
  /** The start of the prompt, for lists. */
  readonly title: string
  /** How long the task may wait for a slot once it is next; `null` is for ever. */
  readonly queueTimeoutMs: number | null
  /** The id that the caller gave the task, where its door lets callers choose one. */
  readonly alias?: string
  /** The id of the task's first message, shortened if it is long. Absent in journal format 1. */
  readonly messageId?: string
  /** Set if the node exported traces when it took the task. */
  readonly trace?: TaskTrace
  /** What the door must remember in order to report on the task. Opaque to everything else. */
  readonly origin?: JsonObject
}

/** A task's first message, or an answer. It is a separate fact so that listing tasks need not read messages. */
export interface MessageReceived {
  readonly type: 'messageReceived'
  readonly taskId: TaskId
  /** The machine records the whole message. The journal moves a large one into a blob as it stores the fact. */
  readonly message: Message | BulkyMessage
  /** Who answered. */
  readonly by?: Party
}

/** A queued task is held up by an earlier task that waits for input, or by the chat. With neither, it no longer is. */
export interface TaskHeld {
  readonly type: 'taskHeld'
  readonly taskId: TaskId
  readonly byTaskId: TaskId | null
  /** The task was working, and is queued again behind a turn that a person began in dsh's chat. */
  readonly byChat?: true
}

/** Stored before the agent may act. After a crash, the prompt is sent again only if the session does not have it. */
export interface WorkStarted {
  readonly type: 'workStarted'
  readonly taskId: TaskId
  /**
   * The prompt's id in the session. A repeated id means that a new turn continues the work on that prompt.
   * Absent if the agent resumes a turn that it still has in memory, and in journal format 1.
   */
  readonly promptId?: string
}

/** A model call and all its tool calls have finished. */
export interface StepFinished {
  readonly type: 'stepFinished'
  readonly taskId: TaskId
  readonly workedMs: number
}

/** How much of the turn timeout the task has used so far, so that a crash does not give it back. */
export interface TimeWorked {
  readonly type: 'timeWorked'
  readonly taskId: TaskId
  readonly workedMs: number
}

/** A tool has started background work. With `null`, all such work has ended and the agent has been told. */
export interface BackgroundChanged {
  readonly type: 'backgroundChanged'
  readonly taskId: TaskId
  readonly toolName: string | null
}

/** The turn has paused at a checkpoint: its session is on disk, and nothing with side effects is running. */
export interface TurnPaused {
  readonly type: 'turnPaused'
  readonly taskId: TaskId
  readonly workedMs: number
  /** The session `seq` of the tool call that is held back. Absent if the turn paused before a model call. */
  readonly callSeq?: number
}

/** The agent was lost, as in a crash, while it was free to run tools. */
export interface TurnInterrupted {
  readonly type: 'turnInterrupted'
  readonly taskId: TaskId
  readonly workedMs: number
}

/** The tokens of one model call. It can come after `taskEnded`, if a background turn made the call. */
export interface UsageRecorded {
  readonly type: 'usageRecorded'
  readonly taskId: TaskId
  /** The task's caller. The tokens count towards its totals even if the task has been deleted. */
  readonly caller: Caller
  readonly usage: Usage
}

export interface AnswerWritten {
  readonly type: 'answerWritten'
  readonly taskId: TaskId
  readonly text: string
  /** The text starts the answer afresh instead of extending it. */
  readonly replace: boolean
  /** The turn has ended, so no more text follows from it. */
  readonly last: boolean
  /** The text is the whole answer, as the JSON that the caller asked for. */
  readonly isJson?: true
}

export interface ArtifactPublished {
  readonly type: 'artifactPublished'
  readonly taskId: TaskId
  readonly artifact: Artifact | BulkyArtifact
}

export interface InputRequested {
  readonly type: 'inputRequested'
  readonly taskId: TaskId
  readonly request: InputRequest
  /** How much of the turn timeout the task has used so far. */
  readonly workedMs: number
  /** The session `seq` of the call that awaits approval. Set only if the turn can be unloaded while it waits. */
  readonly callSeq?: number
  /** Only in format 1. */
  readonly usage?: Usage
}

/** The request for input was answered or withdrawn, and the task now waits for a slot. */
export interface InputResolved {
  readonly type: 'inputResolved'
  readonly taskId: TaskId
  /** The decision on an approval, and who made it. */
  readonly granted?: boolean
  readonly by?: Party
}

/** dsh has the session on disk up to this length. A shorter session later means lost history. */
export interface HistorySaved {
  readonly type: 'historySaved'
  readonly taskId: TaskId
  readonly length: number
}

export interface TaskEnded {
  readonly type: 'taskEnded'
  readonly taskId: TaskId
  readonly state: TerminalState
  readonly failure?: Failure
  /** Who cancelled the task. Absent if its turn was stopped in dsh's own UI. */
  readonly by?: Party
  /** Only in format 1. */
  readonly usage?: Usage
}

export type TaskFact =
  | TaskAccepted
  | MessageReceived
  | TaskHeld
  | WorkStarted
  | StepFinished
  | TimeWorked
  | BackgroundChanged
  | TurnPaused
  | TurnInterrupted
  | UsageRecorded
  | AnswerWritten
  | ActivityFact
  | ArtifactPublished
  | InputRequested
  | InputResolved
  | HistorySaved
  | TaskEnded

export type Fact = SessionBound | ErasureBegun | Erased | TaskFact

/** A fact with its place in its conversation (`seq` counts from 1) and its time in epoch ms. */
export type Recorded<F extends Fact = Fact> = F & { readonly seq: number; readonly at: number }

/** Bookkeeping facts. They change neither a task's state nor its results. */
export const INTERNAL_FACTS = [
  'historySaved',
  'stepFinished',
  'timeWorked',
  'backgroundChanged',
  'turnPaused',
  'turnInterrupted',
] as const satisfies Fact['type'][]

export function isInternal(fact: Fact): fact is Extract<Fact, { type: (typeof INTERNAL_FACTS)[number] }> {
  return (INTERNAL_FACTS as readonly string[]).includes(fact.type)
}

/** The state that a fact puts its task in, if it changes the state at all. */
export function stateAfter(fact: Fact): TaskState | undefined {
  switch (fact.type) {
    case 'taskAccepted':
    case 'inputResolved':
      return 'submitted'
    case 'taskHeld':
      return fact.byChat && 'submitted'
    case 'workStarted':
      return 'working'
    case 'inputRequested':
      return 'input-required'
    case 'taskEnded':
      return fact.state
    default:
      return undefined
  }
}

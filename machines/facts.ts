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

/** From here on the conversation takes nothing until `erased`, which follows even after a crash. */
export interface ErasureBegun {
  readonly type: 'erasureBegun'
  readonly by: Party
}

/** The tasks before this fact are gone, and so is all that its sessions left in dsh and on disk. */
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
  /** The id of its opening message, or the start of a long one. Absent in format 1. */
  readonly messageId?: string
  /** Set if the node exported traces when it took the task. */
  readonly trace?: TaskTrace
  /** What the door must remember in order to report on the task. Opaque to everything else. */
  readonly origin?: JsonObject
}

/** The opening message or an answer. A fact of its own, so that lists can skip its bulk. */
export interface MessageReceived {
  readonly type: 'messageReceived'
  readonly taskId: TaskId
  /** The machine records it whole. Once it is stored, a large one is bulky. */
  readonly message: Message | BulkyMessage
  /** Who answered. */
  readonly by?: Party
}

/** A queued task learns that the task ahead of it asked for input, or (`null`) that it has ended. */
export interface TaskHeld {
  readonly type: 'taskHeld'
  readonly taskId: TaskId
  readonly byTaskId: TaskId | null
}

/** Stored before the agent may act: from here on, the prompt is given again only if the session lacks it. */
export interface WorkStarted {
  readonly type: 'workStarted'
  readonly taskId: TaskId
  /**
   * The id that the prompt has in the session. The same id again continues that prompt's work in a new turn.
   * Absent where the agent goes on with a turn that it still holds, and in format 1.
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

/** A tool has left work running beside the turn, or (`null`) all such work has ended and the agent knows it. */
export interface BackgroundChanged {
  readonly type: 'backgroundChanged'
  readonly taskId: TaskId
  readonly toolName: string | null
}

/** The agent is held back with its session on disk, and nothing that has side effects is under way. */
export interface TurnPaused {
  readonly type: 'turnPaused'
  readonly taskId: TaskId
  readonly workedMs: number
  /** The place in the session of the call that is held back, if it is not a model call. */
  readonly callSeq?: number
}

/** The agent was lost while it could act. */
export interface TurnInterrupted {
  readonly type: 'turnInterrupted'
  readonly taskId: TaskId
  readonly workedMs: number
}

/** The tokens of one model call. Those of a background turn can follow the task's end. */
export interface UsageRecorded {
  readonly type: 'usageRecorded'
  readonly taskId: TaskId
  /** The task's caller, whose totals they count towards even if the task is no longer stored. */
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
  /** The place in the session of the call that awaits approval, if the turn can be dropped meanwhile. */
  readonly callSeq?: number
  /** Only in format 1. */
  readonly usage?: Usage
}

/** The task has its answer, or the agent withdrew the request, and now waits for a slot. */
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
  /** Who cancelled it. Absent if its turn was stopped in dsh's own UI. */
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

/** The facts that the node keeps for its own sake. They change neither a task's state nor its results. */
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

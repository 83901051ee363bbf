/**
 * Everything the journal stores about a conversation. Facts say what happened, never which state
 * the machine was in, so the machine can change without touching stored data.
 */
import type { TaskId } from './ids.ts'
import type {
  Artifact,
  Binding,
  Caller,
  Failure,
  InputRequest,
  JsonObject,
  Message,
  TaskState,
  TerminalState,
  Usage,
} from './vocabulary.ts'

export interface SessionBound {
  readonly type: 'sessionBound'
  readonly binding: Binding
  /** An imported session already holds history, so it is never created anew. */
  readonly cause: 'firstTask' | 'import' | 'reset'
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
  /** What the door must remember in order to report on the task. Opaque to everything else. */
  readonly origin?: JsonObject
}

/** The opening message or an answer. A fact of its own, so that lists can skip its bulk. */
export interface MessageReceived {
  readonly type: 'messageReceived'
  readonly taskId: TaskId
  readonly message: Message
}

/** A queued task learns that the task ahead of it asked for input, or (`null`) that it has ended. */
export interface TaskHeld {
  readonly type: 'taskHeld'
  readonly taskId: TaskId
  readonly byTaskId: TaskId | null
}

/** Stored before the agent may act: from here on a crash fails the task instead of repeating it. */
export interface WorkStarted {
  readonly type: 'workStarted'
  readonly taskId: TaskId
}

export interface AnswerWritten {
  readonly type: 'answerWritten'
  readonly taskId: TaskId
  readonly text: string
  /** The text starts the answer afresh instead of extending it. */
  readonly replace: boolean
  /** The turn has ended, so no more text follows from it. */
  readonly last: boolean
}

export interface ToolCalled {
  readonly type: 'toolCalled'
  readonly taskId: TaskId
  readonly name: string
}

export interface ArtifactPublished {
  readonly type: 'artifactPublished'
  readonly taskId: TaskId
  readonly artifact: Artifact
}

export interface InputRequested {
  readonly type: 'inputRequested'
  readonly taskId: TaskId
  readonly request: InputRequest
  /** How much of the turn timeout the task has used so far. */
  readonly workedMs: number
  readonly usage?: Usage
}

/** The task has its answer, or the agent withdrew the request, and now waits for a slot. */
export interface InputResolved {
  readonly type: 'inputResolved'
  readonly taskId: TaskId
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
  readonly usage?: Usage
}

export type TaskFact =
  | TaskAccepted
  | MessageReceived
  | TaskHeld
  | WorkStarted
  | AnswerWritten
  | ToolCalled
  | ArtifactPublished
  | InputRequested
  | InputResolved
  | HistorySaved
  | TaskEnded

export type Fact = SessionBound | TaskFact

/** A fact with its place in its conversation (`seq` counts from 1) and its time in epoch ms. */
export type Recorded<F extends Fact = Fact> = F & { readonly seq: number; readonly at: number }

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

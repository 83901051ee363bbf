/** What the conversation machine is told, and what it keeps between events. */
import type { Activity } from '../activity.ts'
import type { Conversation } from '../conversation.ts'
import type { AnswerWritten, ArtifactPublished, BackgroundChanged, Recorded, TaskAccepted } from '../facts.ts'
import type { TaskId } from '../ids.ts'
import type { TurnOutcome } from '../turn.ts'
import type { ApprovalRequest, Binding, Caller, Failure, Message, Party, Usage } from '../vocabulary.ts'
import type { Awaited } from './resources.ts'

export interface Rules {
  readonly turnTimeoutMs: number
  /**
   * How many times within `turnTimeoutMs` the time worked is stored. A crash forgets at most the time since the last.
   */
  readonly turnClockTicks?: number
  readonly inputTimeoutMs: number
  readonly idleTtlMs: number
  readonly maxQueuedTasksPerConversation: number
}

/** XState's context, not A2A's. Only `conversation` outlives the process. */
export interface Context {
  readonly rules: Rules
  readonly conversation: Conversation
  /** The facts that the current event has led to so far. They are already applied to `conversation`. */
  readonly unsaved: readonly Recorded[]
  readonly awaited: Awaited
  /** While the current task works, `event.elapsed` minus this is how much of its turn timeout it has used. */
  readonly turnClockZero: number | undefined
  /** How often in a row the current task's agent has failed to open with a temporary error. */
  readonly failedOpens: number
  readonly turn?: HeldTurn
}

/** A turn that the agent is still running, stopping or flushing. Its task may have ended already. */
export interface HeldTurn {
  readonly taskId: TaskId
  readonly openPeerCalls: number
  /** Nothing with side effects is under way apart from the open calls to peers. */
  readonly onlyWaitsOnPeers: boolean
  /** The id of the latest wait that the agent has reported. The ids count up from 1. */
  readonly lastWaitId: number
  /**
   * Set while the turn waits behind one that a person began in dsh's chat. With `isQuiet`, the wait is a checkpoint.
   */
  readonly chatWait?: { readonly isQuiet: boolean }
  readonly end?: TurnEnd
  readonly agentIsLost?: boolean
}

export type AnswerText = Omit<AnswerWritten, 'taskId'>
export type Output =
  | AnswerText
  | Activity
  | Omit<ArtifactPublished, 'taskId'>
  | Omit<BackgroundChanged, 'taskId'>

export interface TurnEnd {
  readonly outcome: TurnOutcome
  /** The last write of the answer, with the text that has not been stored yet. */
  readonly closingText: AnswerText
}

/** The events that come from a caller or an operator, who waits for the reply. */
export type Request =
  | {
      readonly type: 'submit'
      readonly task: Omit<TaskAccepted, 'type'>
      readonly message: Message
      /** The binding is used only if the conversation has none yet. */
      readonly binding: Binding
    }
  | {
      readonly type: 'answer'
      readonly taskId: TaskId
      readonly message: Message
      readonly requestId?: string
      readonly by: Party
    }
  | { readonly type: 'cancel'; readonly taskId: TaskId; readonly by: Party }
  | { readonly type: 'import'; readonly binding: Binding }
  | { readonly type: 'reset'; readonly binding: Binding; readonly by: Party }
  /** With `ifVersion`, the erasure is refused unless the conversation is still at that version. */
  | { readonly type: 'erase'; readonly by: Party; readonly ifVersion?: number }

export type Timeout =
  | 'queueTimedOut'
  | 'turnClockTicked'
  | 'turnTimedOut'
  | 'inputTimedOut'
  | 'retryDue'
  | 'openTimedOut'
  | 'settleTimedOut'
  | 'closeTimedOut'
  | 'evict'
  | 'graceEnded'

/** The events that come from the runtime. */
export type Report =
  | { readonly type: 'recover' }
  | { readonly type: 'pause' }
  | { readonly type: 'unpause' }
  | { readonly type: 'unload' }
  /** Another replica may take the conversation over at any moment. */
  | { readonly type: 'leaseLost' }
  | { readonly type: Exclude<Timeout, 'queueTimedOut'> }
  /** `wasOwedSlot`: for part of its time in the queue, the task waited behind a caller that was over its share. */
  | { readonly type: 'queueTimedOut'; readonly wasOwedSlot: boolean }
  | { readonly type: 'slotGranted' }
  | { readonly type: 'agentOpened' }
  | { readonly type: 'agentUnavailable'; readonly failure: Failure; readonly isTemporary: boolean }
  | { readonly type: 'agentLost' }
  | { readonly type: 'agentDisposed' }
  | { readonly type: 'output'; readonly output: Output }
  | { readonly type: 'usageSpent'; readonly taskId: TaskId; readonly caller: Caller; readonly usage: Usage }
  | { readonly type: 'stepFinished'; readonly historyLength: number }
  /** The agent waits where its turn could be dropped and continued: before a model call, or the call at `callSeq`. */
  | {
      readonly type: 'checkpoint'
      readonly callSeq?: number
      readonly waitId: number
      /** The task's caller is over its share of the slots, and another caller waits. */
      readonly isSlotWanted: boolean
    }
  /**
   * Another caller is owed the slot, and the agent waits before a model call. A job or subagent keeps this from being
   * a checkpoint.
   */
  | { readonly type: 'slotWanted'; readonly waitId: number }
  | {
      readonly type: 'approvalRequested'
      readonly request: ApprovalRequest
      readonly callSeq?: number
      readonly waitId: number
    }
  | { readonly type: 'approvalWithdrawn' }
  | { readonly type: 'peerCalled'; readonly isQuiet: boolean }
  | { readonly type: 'peerAnswered'; readonly waitId: number }
  /** The task's next message is queued behind a turn that a person began in dsh's chat. */
  | { readonly type: 'chatWaitBegan'; readonly isQuiet: boolean }
  | { readonly type: 'chatWaitEnded'; readonly waitId: number }
  | { readonly type: 'turnEnded'; readonly end: TurnEnd }
  | { readonly type: 'flushed'; readonly length: number }
  | { readonly type: 'flushFailed'; readonly isTemporary: boolean }
  | { readonly type: 'contentRemoved' }

/** The machine reads no clock, so each event brings the time: `at` may jump, `elapsed` never does. */
export type Event = (Request | Report) & {
  readonly at: number
  readonly elapsed: number
  /** The id of the effect whose outcome the event reports, if it reports one. */
  readonly effectId?: number
}

/** The arguments of every guard, decision and effect. */
export interface Args {
  readonly context: Context
  readonly event: Event
}

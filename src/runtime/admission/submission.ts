/** What doors hand to the runtime, and what they get back. */
import type { MayAnswer } from '../../../machines/implicit-answer.ts'
import type { Task } from '../../../machines/task.ts'
import type { Caller, JsonObject, Message, Party, TraceContext } from '../../../machines/vocabulary.ts'
import type { Delivery } from '../../journal/journal.ts'
import type { Conditions } from './conditions.ts'

/** A delivery to create for a message's task, which has no id yet. */
export type DeliveryOrder = Pick<Delivery, 'channel' | 'id' | 'target'>

interface Sent {
  readonly caller: Caller
  readonly message: Message
  /** The deliveries are stored in the same commit as the message, so that they miss none of the task's facts. */
  readonly deliveries?: readonly DeliveryOrder[]
  readonly conditions?: Conditions
}

/** A message that opens a task. */
export interface Submission extends Sent {
  /** Without a `contextId`, the runtime starts a new conversation and makes up its id. */
  readonly contextId?: string
  /** Overrides the node's queue timeout; `null` waits for ever. */
  readonly queueTimeoutMs?: number | null
  /** The sender does not wait for the reply, so the task times out in the queue only if the settings give a timeout. */
  readonly isDetached?: boolean
  /**
   * When the message counts as the answer to a parked task. If it does, the submission is refused with
   * `answerExpected`.
   */
  readonly mayAnswer?: MayAnswer
  readonly alias?: string
  readonly origin?: JsonObject
  /** The trace context that the caller sent. */
  readonly trace?: TraceContext
  /**
   * The task is refused unless a slot is free now, or the task would queue behind another of its conversation anyway.
   */
  readonly needsFreeSlot?: boolean
}

/** A message that answers a parked task. The door has already checked that the caller may see the task. */
export interface Answer extends Sent {
  readonly task: Pick<Task, 'id' | 'conversationKey'>
  /** The id of the request that is being answered. If it is given, that request must still be open. */
  readonly requestId?: string
  /** Who answers. The default is the task's caller. */
  readonly by?: Party
}

export interface Acceptance {
  /** The task as it is on disk. */
  readonly task: Task
  /** The message had been taken before, so nothing was stored or run this time. */
  readonly repeated: boolean
}

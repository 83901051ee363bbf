/** What doors hand to the runtime, and what they get back. */
import type { MayAnswer } from '../../../machines/implicit-answer.ts'
import type { Task } from '../../../machines/task.ts'
import type { Caller, JsonObject, Message, Party, TraceContext } from '../../../machines/vocabulary.ts'
import type { Delivery } from '../../journal/journal.ts'
import type { Conditions } from './conditions.ts'

/** A delivery whose task is yet to be named. */
export type DeliveryOrder = Pick<Delivery, 'channel' | 'id' | 'target'>

interface Sent {
  readonly caller: Caller
  readonly message: Message
  /** Stored in the same commit as the message, so that no fact after it goes unreported. */
  readonly deliveries?: readonly DeliveryOrder[]
  readonly conditions?: Conditions
}

/** A message that opens a task. */
export interface Submission extends Sent {
  /** Left out, the runtime starts a conversation under an id of its own making. */
  readonly contextId?: string
  /** Overrides the node's queue timeout; `null` waits for ever. */
  readonly queueTimeoutMs?: number | null
  /** The sender has not stayed for the reply, so its task times out in the queue only if the operator says so. */
  readonly isDetached?: boolean
  /** If the message turns out to answer a task that waits, it is refused with `answerExpected`. */
  readonly mayAnswer?: MayAnswer
  readonly alias?: string
  readonly origin?: JsonObject
  /** The caller's span, as it was sent. */
  readonly trace?: TraceContext
  /** Refuses the task unless it can have a slot at once, or waits behind its own conversation. */
  readonly needsFreeSlot?: boolean
}

/** A message that answers a parked task. The door has already checked that the caller may see the task. */
export interface Answer extends Sent {
  readonly task: Pick<Task, 'id' | 'conversationKey'>
  /** If given, it must be the id of the request that is open. */
  readonly requestId?: string
  /** Left out, the caller answers. */
  readonly by?: Party
}

export interface Acceptance {
  /** The task as it is on disk. */
  readonly task: Task
  /** The message had been taken before, so nothing was stored or run this time. */
  readonly repeated: boolean
}

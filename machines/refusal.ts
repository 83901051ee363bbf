/** An expected "no". Nothing was stored or run, and each door words it for its own wire. */
import type { TaskState } from './vocabulary.ts'

export type RefusalReason =
  | 'invalid'
  | 'taskNotFound'
  /** The task's state does not allow the command. */
  | 'wrongState'
  /** The answer names a request for input other than the open one. */
  | 'staleAnswer'
  /** The conversation is waiting for input, and this message has to be sent as the answer. */
  | 'answerExpected'
  /** The message id was used before, for different content. */
  | 'messageIdReused'
  | 'queueFull'
  /** The caller has reached its limit of memory, connections or tokens for the day. */
  | 'overBudget'
  /** The node cannot take or store the command now. Repeating it with the same message id is safe. */
  | 'unavailable'

export class Refusal extends Error {
  readonly reason: RefusalReason
  /** The task's state, for `wrongState`. */
  readonly state?: TaskState
  /** How long the same command will go on being refused, where that is known. */
  readonly retryAfterMs?: number

  /** The message is shown to callers, so it names no path and no secret. */
  constructor(
    reason: RefusalReason,
    message: string,
    options?: ErrorOptions & Pick<Refusal, 'state' | 'retryAfterMs'>,
  ) {
    super(message, options)
    this.reason = reason
    this.state = options?.state
    this.retryAfterMs = options?.retryAfterMs
  }
}

export function invalid(message: string): Refusal {
  return new Refusal('invalid', message)
}

export function taskNotFound(): Refusal {
  return new Refusal('taskNotFound', 'task not found')
}

export function wrongState(state: TaskState): Refusal {
  return new Refusal('wrongState', `task is ${state}`, { state })
}

export function stillOpen(): Refusal {
  return new Refusal('wrongState', 'the conversation has open tasks: cancel them first')
}

/** What the end of a dsh turn means for its task. */
import type { TurnEndReason } from '@deepseek-ai/dsh-session'
import type { TurnOutcome } from '../../machines/turn.ts'
import { toAgentError, withoutHostDetails } from './errors.ts'

export const UNRECORDED_END = failed('UNKNOWN', "the agent's turn ended, and dsh could not record why")

export function outcomeOf(reason: TurnEndReason): TurnOutcome {
  switch (reason.kind) {
    case 'completed':
      return { kind: 'completed' }
    case 'aborted':
      return { kind: reason.reason.kind === 'disposed' ? 'interrupted' : 'stopped' }
    case 'interrupted':
      return { kind: 'interrupted' }
    case 'max-tokens':
      return failed('MAX_TOKENS', 'the model reached its output limit, so the answer is incomplete')
    case 'blocked':
      return failed('BLOCKED', "the host's policy blocked the agent's turn")
    case 'error':
      return failed(reason.error.code, withoutHostDetails(reason.error.message))
    default:
      // Later versions of dsh have more reasons, and let plugins add their own.
      return failed('UNKNOWN', "the agent's turn ended for a reason that this node does not know")
  }
}

/** A temporary error only interrupts the task, so that a new agent can continue it. */
export function outcomeOfError(error: unknown): TurnOutcome {
  const { failure, isTemporary } = toAgentError(error)
  return isTemporary ? { kind: 'interrupted' } : { kind: 'failed', failure }
}

function failed(code: string, message: string): TurnOutcome {
  return { kind: 'failed', failure: { code, message } }
}

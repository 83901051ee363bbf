import { Refusal } from '../../machines/refusal.ts'
import { JournalUnusable } from '../journal/errors.ts'

/** An error and its causes in one line, for the log. It can name paths, so callers never see it. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error)
  return error.cause === undefined ? error.message : `${error.message}: ${describeError(error.cause)}`
}

/** What a caller is told when the journal fails it. */
export function unavailable(error: unknown): Refusal {
  if (error instanceof Refusal) return error
  const problem =
    error instanceof JournalUnusable ? error.message : "its storage failed. The node's log has the cause"
  return new Refusal('unavailable', `the node cannot take work: ${problem}`, { cause: error })
}

import { Refusal } from '../../machines/refusal.ts'
import { JournalUnusable, UnreadableRecord } from '../journal/errors.ts'

/** What a caller is told when the journal fails it. */
export function unavailable(error: unknown): Refusal {
  if (error instanceof Refusal) return error
  if (error instanceof UnreadableRecord) return new Refusal('unavailable', error.message)
  const problem =
    error instanceof JournalUnusable ? error.message : "its storage failed. The node's log has the cause"
  return new Refusal('unavailable', `the node cannot take work: ${problem}`, { cause: error })
}

export function shuttingDown(): Refusal {
  return new Refusal('unavailable', 'the node is shutting down')
}

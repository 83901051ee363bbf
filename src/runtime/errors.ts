import { Refusal } from '../../machines/refusal.ts'
import { JournalUnusable, UnreadableRecord } from '../journal/errors.ts'

/** Turns a failure of the journal into the refusal that a caller gets. */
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

/** What becomes of a conversation that has been restored from a backup. */
import type { Conversation } from './conversation.ts'
import type { Recorded } from './facts.ts'
import { NODE_RESTORED } from './failures.ts'

/**
 * Every open task ends, because any of them may have run since the backup: a queued one may have had its
 * turn, and a parked one its answer or its approval.
 */
export function endingsAfterRestore({ version, tasks }: Conversation, at: number): Recorded[] {
  return tasks.map(({ id }, index) => ({
    type: 'taskEnded',
    taskId: id,
    state: 'failed',
    failure: NODE_RESTORED,
    seq: version + index + 1,
    at,
  }))
}

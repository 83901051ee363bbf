/** What becomes of a conversation that has been restored from a backup. */
import type { Recorded } from './facts.ts'
import { NODE_RESTORED } from './failures.ts'
import type { TaskId } from './ids.ts'

interface Restored {
  readonly version: number
  readonly tasks: readonly { readonly id: TaskId }[]
}

/**
 * Every open task fails, because it may have run after the backup was made. A queued task may have had its
 * turn, and a waiting one may have had its answer or its approval.
 */
export function endingsAfterRestore({ version, tasks }: Restored, at: number): Recorded[] {
  return tasks.map(({ id }, index) => ({
    type: 'taskEnded',
    taskId: id,
    state: 'failed',
    failure: NODE_RESTORED,
    seq: version + index + 1,
    at,
  }))
}

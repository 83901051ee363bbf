/** Removes ended tasks. Conversations and receipts stay, so nothing forgets and nothing runs twice. */
import { sql } from 'kysely'
import { TaskId } from '../../machines/ids.ts'
import type { TerminalState } from '../../machines/vocabulary.ts'
import { blobWrites, type BlobStore } from './blobs.ts'
import { prepare, type Database } from './database.ts'
import type { GroupCommit } from './group-commit.ts'
import type { Schema } from './schema.ts'
import { unindexedTaskWrites } from './search/unindexed.ts'
import type { TaskCursor } from './task-query.ts'

/** How many tasks are removed at once. The commits that share their transaction must hardly notice. */
const BATCH_SIZE = 100

/**
 * Removes one batch of the tasks that ended in `state` before a time, apart from those with an unsent
 * delivery. Pass `next` as `after` for the following batch. It is absent after the last.
 */
export type Prune = (
  state: TerminalState,
  before: number,
  after?: TaskCursor,
) => Promise<{ removed: number; next?: TaskCursor }>

export type EndedTask = Pick<Schema['tasks'], 'id' | 'owner' | 'state' | 'status_at'>

export function pruner(database: Database, writer: GroupCommit, blobs: BlobStore): Prune {
  const { oldest, removal } = queries(database)
  return async (state, before, after = { statusAt: 0, taskId: TaskId('') }) => {
    const batch = await database.read(oldest({ state, before, ...after }))
    const sent = batch.filter((task) => task.unsent === null)
    const failedGuards = await Promise.all(
      sent.map((task) => writer.write(removal.map((statement) => statement({ ...task, state })))),
    )
    await blobs.sweep()
    const last = batch[BATCH_SIZE - 1]
    return {
      removed: failedGuards.filter((guard) => guard === undefined).length,
      next: last && { statusAt: last.status_at, taskId: last.id },
    }
  }
}

function queries(database: Database) {
  const { build } = database
  const unsent = build
    .selectFrom('deliveries')
    .select('task_id')
    .where('task_id', '=', sql.ref<TaskId>('tasks.id'))
    .where('done', '=', 0)
    .limit(1)
  return {
    oldest: prepare(
      ({ state, before, statusAt, taskId }: Pick<EndedTask, 'state'> & TaskCursor & { before: number }) =>
        build
          .selectFrom('tasks')
          .select(['id', 'owner', 'status_at', unsent.as('unsent')])
          .where('open', '=', sql.lit(0))
          .where('state', '=', state)
          .where('status_at', '<', before)
          .where((eb) => eb(eb.refTuple('status_at', 'id'), '>', eb.tuple(statusAt, taskId)))
          .orderBy('status_at')
          .orderBy('id')
          .limit(BATCH_SIZE),
    ),
    removal: [
      // A guard: since the batch was read, a delivery may have been ordered or another replica been quicker.
      prepare(
        ({ id }: EndedTask) =>
          build
            .deleteFrom('tasks')
            .where('id', '=', id)
            .where((eb) => eb.not(eb.exists(unsent))),
        { isGuard: true },
      ),
      ...taskRemoval(database),
    ],
  }
}

/** Deletes what belongs to an ended task. Its search entry goes with its row, and its blobs in the next sweep. */
export function taskRemoval(database: Database) {
  const { build } = database
  const { discardAll } = blobWrites(database)
  return [
    prepare(({ id }: EndedTask) => build.deleteFrom('facts').where('subject', '=', id)),
    ({ id }: EndedTask) => discardAll({ taskId: id }),
    unindexedTaskWrites(database).unlist,
    prepare(({ id }: EndedTask) => build.deleteFrom('deliveries').where('task_id', '=', id)),
    prepare(
      ({ owner, state }: EndedTask) =>
        build
          .updateTable('task_totals')
          .set({ total: sql`total - 1` })
          .where('owner', '=', owner)
          .where('state', '=', state),
      { isContended: true },
    ),
  ]
}

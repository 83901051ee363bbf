/** The list of the ended tasks that wait for the indexer. Adding to it is all that a task's commits do for search. */
import { prepare, type Database } from '../database.ts'
import type { Schema } from '../schema.ts'

type Task = Pick<Schema['tasks'], 'id' | 'status_at'>

export function unindexedTaskWrites({ build }: Database) {
  return {
    list: prepare(({ id, status_at }: Task) =>
      build.insertInto('unindexed_tasks').values({ ended_at: status_at, task_id: id }),
    ),
    unlist: prepare(({ id, status_at }: Task) =>
      build.deleteFrom('unindexed_tasks').where((where) => where.and({ ended_at: status_at, task_id: id })),
    ),
  }
}

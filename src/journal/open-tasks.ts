import { sql } from 'kysely'
import { ownerMatches } from './caller-match.ts'
import type { Database } from './database.ts'
import type { Schema } from './schema.ts'
import type { TaskFilter } from './task-filter.ts'

export interface OpenTaskRow extends Pick<Schema['tasks'], 'id' | 'conversation' | 'owner' | 'state'> {
  readonly passesFilter: 0 | 1
}

/** Every task that has not ended, with each conversation's in the order of their acceptance. */
export function readOpenTasks(
  database: Database,
  filter: Omit<TaskFilter, 'states'>,
): Promise<OpenTaskRow[]> {
  const inContext = filter.contextId === undefined ? sql`1 = 1` : sql`context_id = ${filter.contextId}`
  return database.read(
    database.build
      .selectFrom('tasks')
      .select(['id', 'conversation', 'owner', 'state'])
      .select(
        sql<0 | 1>`case when ${ownerMatches(filter)} and ${inContext} then 1 else 0 end`.as('passesFilter'),
      )
      .where('open', '=', sql.lit(1))
      // Ids would not do: two that are made in the same millisecond are in no order.
      .orderBy(sql`(select min(seq) from facts where subject = tasks.id)`)
      .compile(),
  )
}

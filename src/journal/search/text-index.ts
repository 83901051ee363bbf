/** The two statements of a search that differ between the databases. `migrations.ts` creates their indexes. */
import { sql, type RawBuilder } from 'kysely'
import type { Dialect } from '../database.ts'
import type { Schema } from '../schema.ts'
import { formatQuery, type TermQuery } from './terms.ts'

export type Match = Pick<Schema['search_entries'], 'number' | 'task_id'>

export interface TextIndex {
  /** Adds the entries, except those whose task has been removed since it was read. */
  add(entries: readonly Schema['search_entries'][]): RawBuilder<unknown>
  /** The matching entries with the highest numbers below `before`, highest first. */
  match(query: TermQuery, before: number, limit: number): RawBuilder<Match>
}

const sqlite: TextIndex = {
  // FTS5 writes a new segment for each statement, so all the entries share one.
  add: (entries) => sql`
    insert into search_entries (number, task_id, state, status_at, terms)
    select value ->> 'number', tasks.id, value ->> 'state', value ->> 'status_at', value ->> 'terms'
    from json_each(${JSON.stringify(entries)}) cross join tasks on tasks.id = value ->> 'task_id'`,

  match: (query, before, limit) => sql`
    select number, task_id from search_index cross join search_entries on number = search_index.rowid
    where search_index match ${formatQuery(query, { and: 'AND', or: 'OR' })}
      and search_index.rowid < cast(${before} as integer)
    order by search_index.rowid desc limit ${limit}`,
}

const postgres: TextIndex = {
  add: (entries) => sql`
    insert into search_entries
    select entry.* from json_populate_recordset(null::search_entries, ${JSON.stringify(entries)}) as entry
    where exists (select from tasks where tasks.id = entry.task_id for key share)`,

  // A GIN index returns its matches in no order, and sorting all those of a common word would take seconds. So the
  // index also has a term for each block of 4,096 entries, and the blocks are searched in turn until the page is full.
  // The `+ 0` keeps the planner from walking the primary key instead.
  match: (query, before, limit) => sql`
    select found.* from
      generate_series(
        least(${before}, (select max(number) from search_entries)) / 4096,
        (select min(number) from search_entries) / 4096, -1) as block,
      lateral (
        select number, task_id from search_entries
        where array_to_tsvector(string_to_array(terms, ' ') || ('_' || (number / 4096)::text))
            @@ (${formatQuery(query, { and: '&', or: '|' })}::tsquery && ('_' || block::text)::tsquery)
          and number + 0 < ${before}
        order by number + 0 desc limit ${limit}) as found
    limit ${limit}`,
}

export const TEXT_INDEXES: Record<Dialect, TextIndex> = { sqlite, postgres }

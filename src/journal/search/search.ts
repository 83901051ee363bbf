/** Finds tasks by their words, their caller's name, or the start of an id. */
import { sql } from 'kysely'
import type { TaskId } from '../../../machines/ids.ts'
import type { ReadBulk } from '../bulk-reader.ts'
import { ownerMatches } from '../caller-match.ts'
import { padded, type Database } from '../database.ts'
import type { TaskFilter } from '../task-filter.ts'
import { indexer } from './indexer.ts'
import { queryFor } from './terms.ts'
import { TEXT_INDEXES, type Match } from './text-index.ts'

/** A shorter text must be a whole id, or else short words would match ids by chance. */
const MIN_ID_START_LENGTH = 4
/** If more tasks than this share the start of an id, only those with the highest ids are found by it. */
const MAX_TASKS_PER_ID_START = 500
/** A search indexes at most this many batches of each kind before it answers. */
const MAX_BATCHES_PER_SEARCH = 3

export interface TextSearch extends TaskFilter {
  readonly text: string
  /** The `next` of the page before. */
  readonly before?: number
  readonly limit: number
}

export interface SearchResults {
  /** The latest first. */
  readonly ids: readonly TaskId[]
  readonly next?: number
  /** Some tasks are not in the index yet, so matches may be missing. Each search indexes more of them. */
  readonly isIndexing: boolean
}

export interface SearchStore {
  find(search: TextSearch): Promise<SearchResults>
  /** Indexes a batch of the tasks that have ended, and resolves to whether more are left. */
  indexBatch(): Promise<boolean>
}

export function searchStore(database: Database, readBulk: ReadBulk): SearchStore {
  const { indexEnded, indexOpen, indexOld } = indexer(database, readBulk)
  return {
    indexBatch: async () => (await indexEnded()) || indexOld(),

    async find(search) {
      const isBehind = [await catchUp(indexOpen), await catchUp(indexEnded), await indexOld()]
      const matches = await findMatches(database, { ...search, limit: search.limit + 1 })
      const page = matches.slice(0, search.limit)
      return {
        ids: page.map((match) => match.task_id),
        next: matches.length > page.length ? page.at(-1)?.number : undefined,
        isIndexing: isBehind.includes(true),
      }
    },
  }
}

/** Resolves to whether tasks are still left to index. */
async function catchUp(indexBatch: () => Promise<boolean>): Promise<boolean> {
  for (let batch = 0; batch < MAX_BATCHES_PER_SEARCH; batch++) if (!(await indexBatch())) return false
  return true
}

async function findMatches(database: Database, search: TextSearch): Promise<Match[]> {
  const { text, before = Number.MAX_SAFE_INTEGER, limit } = search
  const byTerms = TEXT_INDEXES[database.dialect].match(queryFor(text, search), before, limit)
  const found = await Promise.all([
    database.read(byTerms.compile(database.build)),
    database.read(byId(database, 'id', search)),
    database.read(byId(database, 'alias', search)),
  ])
  const onPage = found.flat().filter(({ number }) => number < before)
  return [...new Map(onPage.map((match) => [match.task_id, match])).values()]
    .toSorted((a, b) => b.number - a.number)
    .slice(0, limit)
}

/** An id needs no text index, so it finds even a task that has no entry yet. Such a task comes last. */
function byId({ build }: Database, column: 'id' | 'alias', search: TextSearch) {
  const { text, states, contextId } = search
  const last = text.length < MIN_ID_START_LENGTH ? text : `${text}\u{10FFFF}`
  const candidates = build
    .selectFrom('tasks')
    .select(['id', 'owner', 'state', 'context_id'])
    .where(column, '>=', text as TaskId)
    .where(column, '<=', last as TaskId)
    .orderBy(column, 'desc')
    .limit(sql.lit(MAX_TASKS_PER_ID_START))
  const number = sql<number>`coalesce((select number from search_entries where task_id = candidates.id), 0)`
  return build
    .selectFrom(candidates.as('candidates'))
    .select(['id as task_id', number.as('number')])
    .where('state', 'in', padded(states))
    .where(ownerMatches(search))
    .$if(contextId !== undefined, (query) => query.where('context_id', '=', contextId!))
    .compile()
}

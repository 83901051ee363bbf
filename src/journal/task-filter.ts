/**
 * Pages of everybody's tasks. No one index orders them all, since each index slows every task down.
 * So a search is split into ranges that an index does order, and the head of each range is merged.
 */
import { sql } from 'kysely'
import { isTerminal, type TaskState } from '../../machines/vocabulary.ts'
import { ownerMatches, type CallerSearch } from './caller-match.ts'
import type { Database } from './database.ts'
import type { TaskCursor } from './task-query.ts'
import type { Schema } from './schema.ts'

/** More owners than this are common enough to be picked out of a wider range. */
const MAX_RANGES = 64

export interface TaskFilter extends CallerSearch {
  readonly states: readonly TaskState[]
  readonly contextId?: string
}

export interface TaskSearch extends TaskFilter {
  /** Given with `contextId`, it names one conversation. */
  readonly owner?: string
  readonly after?: TaskCursor
  readonly limit: number
}

export type FoundTask = Pick<Schema['tasks'], 'id' | 'conversation' | 'status_at'>

/** Up to `limit` tasks, newest status first. */
export async function searchTasks(database: Database, search: TaskSearch): Promise<FoundTask[]> {
  const { after, limit } = search
  const heads = (await rangesOf(database, search)).map((range) => {
    const rest = after
      ? range.where((eb) => eb(eb.refTuple('status_at', 'id'), '<', eb.tuple(after.statusAt, after.taskId)))
      : range
    return database.read(rest.orderBy('status_at', 'desc').orderBy('id', 'desc').limit(limit).compile())
  })
  // A task that ends during the search can turn up in two ranges.
  const found = new Map((await Promise.all(heads)).flat().map((task) => [task.id, task]))
  return [...found.values()]
    .toSorted((a, b) => b.status_at - a.status_at || (a.id < b.id ? 1 : -1))
    .slice(0, limit)
}

async function rangesOf(database: Database, search: TaskSearch) {
  const { states, contextId } = search
  const tasks = database.build
    .selectFrom('tasks')
    .select(['id', 'conversation', 'status_at'])
    .where(ownerMatches(search))
  // An expression, so that the database does not prefer an index on the state.
  const inStates = (wanted: readonly TaskState[]) => tasks.where(sql`state || ''`, 'in', wanted)

  if (contextId !== undefined) {
    const inContext = inStates(states).where('context_id', '=', contextId)
    const owners = search.owner ? [search] : await conversationsOf(database, contextId)
    if (owners.length > MAX_RANGES) return [inContext]
    return owners.map(({ owner = '' }) => inContext.where('owner', '=', owner))
  }

  const openStates = states.filter((state) => !isTerminal(state))
  const open = openStates.length > 0 ? [inStates(openStates).where('open', '=', sql.lit(1))] : []
  const ended = (await endedRanges(database, search)).map(({ owner, state }) =>
    (owner ? tasks.where('owner', '=', owner) : tasks.where('open', '=', sql.lit(0))).where(
      'state',
      '=',
      state,
    ),
  )
  return [...open, ...ended]
}

async function endedRanges(
  database: Database,
  search: TaskSearch,
): Promise<{ state: TaskState; owner?: string }[]> {
  const states = search.states.filter(isTerminal)
  const ofEveryone = states.map((state) => ({ state }))
  if (states.length === 0 || (search.door ?? search.caller ?? search.agent) === undefined) return ofEveryone
  const ofOwners = await database.read(
    database.build
      .selectFrom('task_totals')
      .select(['owner', 'state'])
      .where('state', 'in', states)
      .where(ownerMatches(search))
      .limit(MAX_RANGES + 1)
      .compile(),
  )
  return ofOwners.length > MAX_RANGES ? ofEveryone : ofOwners
}

/** Callers choose their context ids, so several can share one. This skips from each owner to the next. */
async function conversationsOf(database: Database, contextId: string) {
  const found: Pick<Schema['tasks'], 'owner' | 'conversation'>[] = []
  while (found.length <= MAX_RANGES) {
    const [next] = await database.read(
      database.build
        .selectFrom('tasks')
        .select(['owner', 'conversation'])
        .where('context_id', '=', contextId)
        .where('owner', '>', found.at(-1)?.owner ?? '')
        .orderBy('owner')
        .limit(1)
        .compile(),
    )
    if (!next) break
    found.push(next)
  }
  return found
}

/**
 * Pages of everybody's tasks. No single index orders them all, because each index slows every commit down.
 * So a filter is split into ranges that an index does order, and the first rows of those ranges are merged.
 */
import { sql } from 'kysely'
import { isTerminal, type TaskState } from '../../machines/vocabulary.ts'
import { ownerMatches, type CallerFilter } from './caller-match.ts'
import type { Database } from './database.ts'
import type { TaskCursor } from './task-query.ts'
import type { Schema } from './schema.ts'

/** If more owners than this match, their tasks are common enough to be picked out of one wider range. */
const MAX_RANGES = 64

export interface TaskFilter extends CallerFilter {
  readonly states: readonly TaskState[]
  readonly contextId?: string
}

export interface TaskPageRequest extends TaskFilter {
  /** Together with `contextId`, the owner names one conversation. */
  readonly owner?: string
  readonly after?: TaskCursor
  readonly limit: number
}

export type FoundTask = Pick<Schema['tasks'], 'id' | 'conversation' | 'status_at'>

/** Up to `limit` tasks, newest status first. */
export async function filterTasks(database: Database, request: TaskPageRequest): Promise<FoundTask[]> {
  const { after, limit } = request
  const heads = (await rangesOf(database, request)).map((range) => {
    const rest = after
      ? range.where((eb) => eb(eb.refTuple('status_at', 'id'), '<', eb.tuple(after.statusAt, after.taskId)))
      : range
    return database.read(rest.orderBy('status_at', 'desc').orderBy('id', 'desc').limit(limit).compile())
  })
  // A task that ends between two reads can turn up in two ranges.
  const found = new Map((await Promise.all(heads)).flat().map((task) => [task.id, task]))
  return [...found.values()]
    .toSorted((a, b) => b.status_at - a.status_at || (a.id < b.id ? 1 : -1))
    .slice(0, limit)
}

async function rangesOf(database: Database, request: TaskPageRequest) {
  const { states, contextId } = request
  const tasks = database.build
    .selectFrom('tasks')
    .select(['id', 'conversation', 'status_at'])
    .where(ownerMatches(request))
  // An expression, so that the database does not prefer an index on the state.
  const inStates = (wanted: readonly TaskState[]) => tasks.where(sql`state || ''`, 'in', wanted)

  if (contextId !== undefined) {
    const inContext = inStates(states).where('context_id', '=', contextId)
    const owners = request.owner ? [request] : await conversationsOf(database, contextId)
    if (owners.length > MAX_RANGES) return [inContext]
    return owners.map(({ owner = '' }) => inContext.where('owner', '=', owner))
  }

  const openStates = states.filter((state) => !isTerminal(state))
  const open = openStates.length > 0 ? [inStates(openStates).where('open', '=', sql.lit(1))] : []
  const ended = (await endedRanges(database, request)).map(({ owner, state }) =>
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
  request: TaskPageRequest,
): Promise<{ state: TaskState; owner?: string }[]> {
  const states = request.states.filter(isTerminal)
  const ofEveryone = states.map((state) => ({ state }))
  if (states.length === 0 || (request.door ?? request.caller ?? request.agent) === undefined)
    return ofEveryone
  const ofOwners = await database.read(
    database.build
      .selectFrom('task_totals')
      .select(['owner', 'state'])
      .where('state', 'in', states)
      .where(ownerMatches(request))
      .limit(MAX_RANGES + 1)
      .compile(),
  )
  return ofOwners.length > MAX_RANGES ? ofEveryone : ofOwners
}

/** The conversations with this context id. Callers choose their ids, so there can be several. It reads one row of each. */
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

/** Pages of one caller's tasks. The cost follows the page, not the number of tasks stored. */
import { sql } from 'kysely'
import { INTERNAL_FACTS, type Fact, type TaskFact } from '../../machines/facts.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import type { Task } from '../../machines/task.ts'
import { isTerminal, OPEN_STATES } from '../../machines/vocabulary.ts'
import { padded, type Database } from './database.ts'
import { decodeFact, foldStoredTask, MESSAGE_FACTS, OUTPUT_FACTS } from './codec/facts.ts'
import type { LargeReads } from './large-reads.ts'
import type { TaskPage, TaskQuery } from './task-query.ts'

/** A page of large tasks ends early, instead of filling the node's memory. */
const MAX_PAGE_BYTES = 16 * 1024 * 1024

type Rows = readonly { id: TaskId; conversation: ConversationKey }[]
type Bulk = Pick<TaskQuery, 'withMessages' | 'withOutput'>

export async function listTasks(
  database: Database,
  largeReads: LargeReads,
  query: TaskQuery,
): Promise<TaskPage> {
  const { after, limit } = query
  let page = matching(database, query).select(['id', 'conversation', 'status_at'])
  if (after) {
    page = page.where((eb) => eb(eb.refTuple('status_at', 'id'), '<', eb.tuple(after.statusAt, after.taskId)))
  }
  const rows = await database.read(
    page
      .orderBy('status_at', 'desc')
      .orderBy('id', 'desc')
      .limit(limit + 1)
      .compile(),
  )
  const { length, bytes } = await fitting(database, rows.slice(0, limit), query)
  const last = rows.length > length ? rows[length - 1] : undefined
  return {
    tasks: await largeReads.pace(query.owner, bytes, () => readTasks(database, rows.slice(0, length), query)),
    total: await count(database, query),
    next: last && { statusAt: last.status_at, taskId: last.id },
  }
}

/** Folds several tasks from one read, leaving out the bulk that was not asked for. */
export async function readTasks(database: Database, rows: Rows, bulk: Bulk): Promise<Task[]> {
  if (rows.length === 0) return []
  const facts = await database.read(
    factsOf(database, rows, bulk).select(['subject', 'body']).orderBy('subject').orderBy('seq').compile(),
  )
  const byTask = Map.groupBy(facts.map(decodeFact<TaskFact>), (fact) => fact.taskId)
  return rows.flatMap((row) => {
    const own = byTask.get(row.id)
    return own ? [foldStoredTask(row, own)] : []
  })
}

/** Reads the tasks that are still stored, in the order of `ids`, without their messages and output. */
export async function readTasksById(database: Database, ids: readonly TaskId[]): Promise<Task[]> {
  if (ids.length === 0) return []
  const tasks = database.build.selectFrom('tasks').select(['id', 'conversation'])
  const rows = await database.read(tasks.where('id', 'in', padded(ids)).compile())
  const ordered = rows.toSorted((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id))
  return readTasks(database, ordered, { withMessages: false, withOutput: false })
}

/** How many of the first rows fit in a page, and their size with the blobs that they refer to. The very first always fits. */
async function fitting(database: Database, rows: Rows, query: TaskQuery) {
  const { withMessages, withOutput, maxBytes = MAX_PAGE_BYTES } = query
  if (rows.length === 0 || !(withMessages || withOutput)) return { length: rows.length, bytes: 0 }
  const sizes = await database.read(
    factsOf(database, rows, query)
      .leftJoin('blobs', (join) =>
        join.onRef('blobs.task_id', '=', 'subject').on('blobs.name', '=', sql<string>`cast(seq as text)`),
      )
      .select([
        'subject',
        sql<number>`cast(sum(coalesce(blobs.bytes, octet_length(body))) as bigint)`.as('bytes'),
      ])
      .groupBy('subject')
      .compile(),
  )
  const bytesOf = new Map<string, number>(sizes.map(({ subject, bytes }) => [subject, bytes]))
  const page = { length: 0, bytes: 0 }
  for (const { id } of rows) {
    const bytes = page.bytes + (bytesOf.get(id) ?? 0)
    if (page.length > 0 && bytes > maxBytes) break
    page.length++
    page.bytes = bytes
  }
  return page
}

function factsOf({ build }: Database, rows: Rows, { withMessages, withOutput }: Bulk) {
  const skipped: Fact['type'][] = [
    ...INTERNAL_FACTS,
    ...(withMessages ? [] : MESSAGE_FACTS),
    ...(withOutput ? [] : OUTPUT_FACTS),
  ]
  const ids = rows.map((row) => row.id)
  return build.selectFrom('facts').where('subject', 'in', padded(ids)).where('type', 'not in', skipped)
}

function matching({ build }: Database, { owner, contextId, state, statusSince }: TaskQuery) {
  let tasks = build.selectFrom('tasks').where('owner', '=', owner)
  if (contextId !== undefined) tasks = tasks.where('context_id', '=', contextId)
  if (state !== undefined) tasks = tasks.where('state', '=', state)
  if (statusSince !== undefined) tasks = tasks.where('status_at', '>=', statusSince)
  return tasks
}

async function count(database: Database, query: TaskQuery): Promise<number> {
  const { owner, contextId, state, statusSince } = query
  const counted = matching(database, query).select(({ fn }) => fn.countAll<number>().as('total'))
  const ended = database.build.selectFrom('task_totals').select('total').where('owner', '=', owner)

  const isNarrow = contextId !== undefined || statusSince !== undefined || (state && !isTerminal(state))
  const parts = isNarrow
    ? [counted]
    : state
      ? [ended.where('state', '=', state)]
      : [ended, counted.where('state', 'in', OPEN_STATES)]
  const rows = await Promise.all(parts.map((part) => database.read(part.compile())))
  return rows.flat().reduce((sum, row) => sum + row.total, 0)
}

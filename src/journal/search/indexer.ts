/**
 * Adds tasks to the text index in batches, apart from their own commits. It finds them in three places:
 *
 * - The commit that ends a task lists it in `unindexed_tasks`.
 * - Tasks from before format 3 are read from the newest to the oldest, and `search_progress` notes how far.
 * - Open tasks are compared with their entries, but only when somebody searches.
 *
 * Searches return entries in the order of their numbers. New tasks are numbered upwards and old ones downwards.
 */
import { sql } from 'kysely'
import pLimit from 'p-limit'
import type { TaskId } from '../../../machines/ids.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import type { ReadBulk } from '../bulk-reader.ts'
import { prepare, type Database, type Statement } from '../database.ts'
import type { Schema } from '../schema.ts'
import { textReader } from './task-text.ts'
import { termsOf } from './terms.ts'
import { TEXT_INDEXES } from './text-index.ts'
import { unindexedTaskWrites } from './unindexed.ts'

/** A batch ends at any of these limits, so that it holds up neither the event loop nor SQLite's commits for long. */
const BATCH = { tasks: 100, textLength: 500_000, termsLength: 50_000, bulkBytes: 2_000_000 }

type Progress = Schema['search_progress']
type Entry = Omit<Schema['search_entries'], 'number'>
type TaskRow = Pick<Schema['tasks'], 'id' | 'owner' | 'state' | 'status_at' | 'context_id'>

/** Each method indexes one batch, and resolves to whether more such tasks are left. */
export interface Indexer {
  readonly indexOpen: () => Promise<boolean>
  readonly indexEnded: () => Promise<boolean>
  readonly indexOld: () => Promise<boolean>
}

export function indexer(database: Database, readBulk: ReadBulk): Indexer {
  const query = { ...reads(database), ...writes(database) }
  const readText = textReader(database, readBulk)
  const oneAtATime = pLimit(1)

  /** The entries of as many of the first tasks as fit in a batch. */
  async function entriesOf(tasks: readonly TaskRow[]): Promise<Entry[]> {
    const entries: Entry[] = []
    let [textLength, termsLength, bulkBytes] = [0, 0, 0]
    for (const task of tasks.slice(0, BATCH.tasks)) {
      const text = await readText(task.id)
      const terms = termsOf(task, text)
      entries.push({ task_id: task.id, state: task.state, status_at: task.status_at, terms })
      textLength += text.fromCaller.length + text.fromAgent.length
      termsLength += terms.length
      bulkBytes += text.bulkBytes
      if (textLength > BATCH.textLength || termsLength > BATCH.termsLength || bulkBytes > BATCH.bulkBytes)
        break
    }
    return entries
  }

  /** Resolves to `false`, having stored nothing, if another replica has stored a batch since `from` was read. */
  async function store(entries: Entry[], firstNumber: number, from: Progress, to: Partial<Progress>) {
    const numbered = entries.map((entry, index) => ({ ...entry, number: firstNumber + index }))
    const ended = entries.filter(({ state }) => isTerminal(state))
    const failedGuard = await database.commitInBackground([
      query.advance({ ...from, ...to, fromOldest: from.oldest, fromNewest: from.newest }),
      ...entries.map(query.removeEntry),
      ...ended.map(({ task_id, status_at }) => query.unlist({ id: task_id, status_at })),
      TEXT_INDEXES[database.dialect].add(numbered).compile(database.build),
    ])
    return failedGuard === undefined
  }

  async function indexAsNewest(find: Statement<TaskRow>, progress: Progress): Promise<boolean> {
    const tasks = await database.read(find)
    if (tasks.length === 0) return false
    const entries = await entriesOf(tasks)
    const { newest } = progress
    const isStored = await store(entries, newest + 1, progress, { newest: newest + entries.length })
    return !isStored || entries.length < tasks.length
  }

  async function indexOld(progress: Progress): Promise<boolean> {
    if (progress.next_old_task === null) return false
    const tasks = await database.read(query.old({ id: progress.next_old_task }))
    const entries = (await entriesOf(tasks)).toReversed()
    const next = {
      oldest: progress.oldest - entries.length,
      next_old_task: tasks[entries.length]?.id ?? null,
    }
    return !(await store(entries, next.oldest, progress, next)) || next.next_old_task !== null
  }

  const withProgress = (index: (progress: Progress) => Promise<boolean>) => () =>
    oneAtATime(async () => index((await database.read(query.progress))[0]!))

  return {
    indexOpen: withProgress((progress) => indexAsNewest(query.open, progress)),
    indexEnded: withProgress((progress) => indexAsNewest(query.ended, progress)),
    indexOld: withProgress(indexOld),
  }
}

/** Each list has one task more than a batch takes, which shows that there are more. */
function reads({ build }: Database) {
  const tasks = build
    .selectFrom('tasks')
    .select(['id', 'owner', 'state', 'status_at', 'context_id'])
    .limit(sql.lit(BATCH.tasks + 1))
  const lacksCurrentEntry = sql<boolean>`(
    select number from search_entries as entry
    where entry.task_id = tasks.id and entry.state = tasks.state and entry.status_at = tasks.status_at) is null`
  return {
    progress: build.selectFrom('search_progress').selectAll().compile(),
    open: tasks
      .where('open', '=', sql.lit(1))
      .where(lacksCurrentEntry)
      // An expression, so that the database keeps to the index of open tasks.
      .orderBy(sql`status_at + 0`)
      .compile(),
    ended: tasks
      .innerJoin('unindexed_tasks', 'task_id', 'id')
      .orderBy('ended_at')
      .orderBy('task_id')
      .compile(),
    old: prepare(({ id }: { id: TaskId }) =>
      tasks
        .where('id', '<=', id)
        .where('open', '!=', sql.lit(1))
        .where(lacksCurrentEntry)
        .orderBy('id', 'desc'),
    ),
  }
}

function writes(database: Database) {
  const { build } = database
  type Advance = Progress & { fromOldest: number; fromNewest: number }
  return {
    advance: prepare(
      ({ oldest, newest, next_old_task, fromOldest, fromNewest }: Advance) =>
        build
          .updateTable('search_progress')
          .set({ oldest, newest, next_old_task })
          .where((where) => where.and({ oldest: fromOldest, newest: fromNewest })),
      { isGuard: true },
    ),
    removeEntry: prepare(({ task_id }: Entry) =>
      build.deleteFrom('search_entries').where('task_id', '=', task_id),
    ),
    unlist: unindexedTaskWrites(database).unlist,
  }
}

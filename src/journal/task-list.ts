/** Pages of tasks. The cost follows the page, not the number of tasks stored. */
import type { Fact, TaskFact } from '../../machines/facts.ts'
import { foldTask, type Task } from '../../machines/task.ts'
import { isTerminal, OPEN_STATES } from '../../machines/vocabulary.ts'
import type { Database } from './database.ts'
import { decodeFact, MESSAGE_FACTS, OUTPUT_FACTS } from './fact-codec.ts'
import type { TaskPage, TaskQuery } from './journal.ts'

export async function listTasks(database: Database, query: TaskQuery): Promise<TaskPage> {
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
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return {
    tasks: await readTasks(database, rows.slice(0, limit), query),
    total: await count(database, query),
    next: last && { statusAt: last.status_at, taskId: last.id },
  }
}

/** Folds several tasks from one read, leaving out the bulk that was not asked for. */
export async function readTasks(
  database: Database,
  rows: readonly { id: string; conversation: string }[],
  { withMessages, withOutput }: Pick<TaskQuery, 'withMessages' | 'withOutput'>,
): Promise<Task[]> {
  if (rows.length === 0) return []
  const skipped: Fact['type'][] = [
    'historySaved',
    ...(withMessages ? [] : MESSAGE_FACTS),
    ...(withOutput ? [] : OUTPUT_FACTS),
  ]
  const facts = await database.read(
    database.build
      .selectFrom('facts')
      .select('body')
      .where(
        'subject',
        'in',
        rows.map((row) => row.id),
      )
      .where('type', 'not in', skipped)
      .orderBy('subject')
      .orderBy('seq')
      .compile(),
  )
  const byTask = Map.groupBy(facts.map(decodeFact<TaskFact>), (fact) => fact.taskId)
  return rows.flatMap(({ id, conversation }) => {
    const own = byTask.get(id)
    return own ? [foldTask(conversation, own)] : []
  })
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

/** The journal across all callers, as only the operator may see it. No read grows with the number of ended tasks. */
import { sql } from 'kysely'
import type { Conversation } from '../../machines/conversation.ts'
import type { Fact, Recorded, SessionBound } from '../../machines/facts.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import type { Task } from '../../machines/task.ts'
import type { TaskState } from '../../machines/vocabulary.ts'
import type { ReadBulk } from './bulk-reader.ts'
import { padded, type Database } from './database.ts'
import { blobOf } from './codec/bulk.ts'
import { decodeAsWritten, decodeFact } from './codec/facts.ts'
import { readOpenTasks, type OpenTaskRow } from './open-tasks.ts'
import type { TaskPage } from './task-query.ts'
import { decodeSnapshot } from './codec/snapshot.ts'
import { readTasks, readTasksById } from './task-list.ts'
import { filterTasks, type TaskFilter, type TaskPageRequest } from './task-filter.ts'

const OPENING_FACTS = 10
const CLOSING_FACTS = 40
/** Questions and answers are read separately, so that an outline of a long task still shows who answered or approved. */
const INPUT_FACTS = 150
const ANSWER_FACTS = 100
const MAX_FACT_BYTES = 65_536

export type ConversationSummary = Omit<Conversation, 'version' | 'tasks'>

/** What is known of a fact that is too big to be worth reading. */
export interface BulkyFact {
  readonly type: Fact['type']
  readonly seq: number
  readonly bytes: number
}

export interface Overview {
  /** A page of the tasks that pass the filter, newest status first, without their messages and output. */
  latest(request: TaskPageRequest): Promise<Omit<TaskPage, 'total'>>
  /** Those of the tasks that are still stored, in the same order and without their messages and output. */
  tasks(ids: readonly TaskId[]): Promise<Task[]>
  openTasks(filter: TaskFilter): Promise<OpenTaskRow[]>
  /** A state that no task is in may be left out. */
  countByState(): Promise<{ state: TaskState; total: number }[]>
  summaries(keys: readonly ConversationKey[]): Promise<ConversationSummary[]>
  /** Each session that these conversations have had, oldest first, with the `seq` of the fact that bound it. */
  sessionsOf(keys: readonly ConversationKey[]): Promise<{ key: string; seq: number; sessionId: string }[]>
  /** Pages through all conversations, in the order of their keys. */
  summariesAfter(key: ConversationKey, limit: number): Promise<ConversationSummary[]>
  /** The keys of the page that `summariesAfter` would give. This works even if a conversation on it is unreadable. */
  keysAfter(key: ConversationKey, limit: number): Promise<ConversationKey[]>
  /** A task's first and last facts, its questions and their answers, and the start of its answer; or a conversation's facts that have no task. */
  outline(subject: string): Promise<(Recorded | BulkyFact)[]>
}

export function overview(database: Database, readBulk: ReadBulk): Overview {
  const conversations = database.build.selectFrom('conversations').select(['key', 'summary'])
  const pageAfter = (key: ConversationKey, limit: number) =>
    conversations.where('key', '>', key).orderBy('key').limit(limit)
  const summariesFrom = async (query: typeof conversations) =>
    (await database.read(query.compile())).map((row) => ({ key: row.key, ...decodeSnapshot(row) }))

  return {
    async latest(request) {
      const rows = await filterTasks(database, { ...request, limit: request.limit + 1 })
      const page = rows.slice(0, request.limit)
      const last = rows.length > page.length ? page.at(-1) : undefined
      return {
        tasks: await readTasks(database, page, { withMessages: false, withOutput: false }),
        next: last && { statusAt: last.status_at, taskId: last.id },
      }
    },
    tasks: (ids) => readTasksById(database, ids),
    openTasks: (filter) => readOpenTasks(database, filter),
    countByState: () => countByState(database),
    summaries: async (keys) =>
      keys.length > 0 ? summariesFrom(conversations.where('key', 'in', padded(keys))) : [],
    sessionsOf: async (keys) => (keys.length > 0 ? sessionsOf(database, keys) : []),
    summariesAfter: (key, limit) => summariesFrom(pageAfter(key, limit)),
    keysAfter: async (key, limit) =>
      (await database.read(pageAfter(key, limit).compile())).map((row) => row.key),
    outline: (subject) => outline(database, readBulk, subject),
  }
}

async function sessionsOf(database: Database, keys: readonly ConversationKey[]) {
  const facts = database.build.selectFrom('facts').select(['subject', 'seq', 'body'])
  const bound = facts.where('subject', 'in', padded(keys)).where('type', '=', 'sessionBound').orderBy('seq')
  return (await database.read(bound.compile())).map((row) => ({
    key: row.subject,
    seq: row.seq,
    sessionId: decodeFact<SessionBound>(row).binding.sessionId,
  }))
}

function countByState(database: Database) {
  const { build } = database
  const ended = build
    .selectFrom('task_totals')
    .select(['state', sql<number>`cast(sum(total) as bigint)`.as('total')])
    .groupBy('state')
  const open = build
    .selectFrom('tasks')
    .select(['state', sql<number>`count(*)`.as('total')])
    .where('open', '=', sql.lit(1))
    .groupBy('state')
  return database.read(ended.unionAll(open).compile())
}

async function outline(
  database: Database,
  readBulk: ReadBulk,
  subject: string,
): Promise<(Recorded | BulkyFact)[]> {
  const bytes = sql<number>`octet_length(body)`
  const own = database.build.selectFrom('facts').where('subject', '=', subject)
  const facts = own
    .select(['type', 'seq', bytes.as('bytes')])
    .select(sql<string | null>`case when ${bytes} <= ${sql.lit(MAX_FACT_BYTES)} then body end`.as('body'))
  const steps = facts.where('type', '!=', 'answerWritten')
  // A quote inside the text is escaped, so only the fact's own field can match.
  const answerStart = own
    .select('seq')
    .where('type', '=', 'answerWritten')
    .where('body', 'like', '%"replace":true%')
  const answer = facts
    .where('type', '=', 'answerWritten')
    .where('seq', '>=', answerStart.orderBy('seq', 'desc').limit(1))
  const parts = [
    steps.orderBy('seq').limit(OPENING_FACTS),
    steps.orderBy('seq', 'desc').limit(CLOSING_FACTS),
    facts
      .where('type', 'in', ['inputRequested', 'messageReceived', 'inputResolved'])
      .orderBy('seq', 'desc')
      .limit(INPUT_FACTS),
    answer.orderBy('seq').limit(ANSWER_FACTS),
  ]
  const rows = (await Promise.all(parts.map((part) => database.read(part.compile())))).flat()
  const ordered = [...new Map(rows.map((row) => [row.seq, row])).values()].toSorted((a, b) => a.seq - b.seq)
  return Promise.all(
    ordered.map(async ({ body, ...bulky }) => {
      if (body === null) return bulky
      const fact = decodeAsWritten({ subject, body })
      const blob = blobOf(fact)
      if (!blob) return fact
      return blob.bytes <= MAX_FACT_BYTES ? readBulk(blob) : { ...bulky, bytes: blob.bytes }
    }),
  )
}

import { sql } from 'kysely'
import pLimit from 'p-limit'
import type { MessageReceived, TaskFact } from '../../machines/facts.ts'
import type { TaskId } from '../../machines/ids.ts'
import type { Task } from '../../machines/task.ts'
import type { ReadBulk } from './bulk-reader.ts'
import { prepare, type Database } from './database.ts'
import { decodeAsWritten, decodeFact, foldStoredTask } from './codec/facts.ts'
import { UnreadableRecord } from './errors.ts'
import type { TaskStore } from './journal.ts'
import { LargeReads } from './large-reads.ts'
import { listTasks } from './task-list.ts'

/** Only a few pages of facts are read at once, because a page's size is known only after it has been read. */
const PAGES_AT_ONCE = 16

export function taskStore(database: Database, readBulk: ReadBulk): TaskStore {
  const query = queries(database)
  const largeReads = new LargeReads()
  const inTurn = pLimit(PAGES_AT_ONCE)

  const readFacts = ({ id, owner, bytes }: { id: TaskId; owner: string; bytes: number }, seq: number) =>
    largeReads.pace(owner, bytes, () => database.read(query.factsUpTo({ id, seq })))

  async function get(id: TaskId, owner?: string): Promise<Task | undefined> {
    const [row] = await database.read(query.task({ id }))
    if (!row || (owner !== undefined && owner !== row.owner)) return undefined
    const facts = await readFacts(row, Number.MAX_SAFE_INTEGER)
    return facts.length > 0 ? foldStoredTask(row, facts.map(decodeFact<TaskFact>)) : undefined
  }

  const facts: TaskStore['facts'] = async (id, seq, limit) =>
    (await database.read(query.factsAfter({ id, seq, limit }))).map(decodeFact<TaskFact>)

  const readMessage: TaskStore['readMessage'] = async ({ blob }) => {
    const fact = await readBulk(blob)
    if (fact.type === 'messageReceived' && 'parts' in fact.message) return fact.message
    throw new UnreadableRecord(blob.taskId, `its blob ${blob.name} is not a message`)
  }

  const readArtifact: TaskStore['readArtifact'] = async ({ blob }) => {
    const fact = await readBulk(blob)
    if (fact.type === 'artifactPublished' && 'parts' in fact.artifact) return fact.artifact
    throw new UnreadableRecord(blob.taskId, `its blob ${blob.name} is not an artifact`)
  }

  return {
    get,
    readMessage,
    readArtifact,
    facts: (id, seq, limit) => inTurn(facts, id, seq, limit),
    list: (filter) => listTasks(database, largeReads, filter),

    async asOf(id, seq) {
      const [row] = await database.read(query.task({ id }))
      if (!row) return undefined
      const rows = await readFacts(row, seq)
      const past = rows.length > 0 ? rows.map(decodeFact<TaskFact>) : await facts(id, 0, 1)
      const fact = past.at(-1)
      return fact && { fact, task: foldStoredTask(row, past) }
    },

    async byAlias(alias) {
      const [row] = await database.read(query.byAlias({ alias }))
      return row && get(row.id)
    },

    async lastMessage(id, beforeBulk) {
      const [row] = await database.read(query.lastMessage({ id }))
      if (!row) throw new Error(`the journal has no message for task ${id}`)
      const { message } = decodeAsWritten<MessageReceived>(row)
      if (!('blob' in message)) return message
      await beforeBulk?.(message.blob.bytes)
      return readMessage(message)
    },
  }
}

function queries({ build }: Database) {
  type Id = { id: TaskId }
  const factsOf = (id: TaskId) =>
    build.selectFrom('facts').select(['subject', 'body']).where('subject', '=', id)
  return {
    task: prepare(({ id }: Id) =>
      build
        .selectFrom('tasks')
        .select(['id', 'conversation', 'owner'])
        .select(
          sql<number>`(select cast(coalesce(sum(octet_length(body)), 0) as bigint) from facts where subject = tasks.id)`.as(
            'bytes',
          ),
        )
        .where('id', '=', id),
    ),
    byAlias: prepare(({ alias }: { alias: string }) =>
      build
        .selectFrom('tasks')
        .select('id')
        .where('alias', '=', alias)
        // Only a rejected task's alias is used again. Ids alone would not do: they follow the wall clock.
        .orderBy((task) => task('state', '=', 'rejected'))
        .orderBy('id', 'desc')
        .limit(1),
    ),
    factsUpTo: prepare(({ id, seq }: Id & { seq: number }) =>
      factsOf(id).where('seq', '<=', seq).orderBy('seq'),
    ),
    factsAfter: prepare(({ id, seq, limit }: Id & { seq: number; limit: number }) =>
      factsOf(id).where('seq', '>', seq).orderBy('seq').limit(limit),
    ),
    lastMessage: prepare(({ id }: Id) =>
      factsOf(id).where('type', '=', 'messageReceived').orderBy('seq', 'desc').limit(1),
    ),
  }
}

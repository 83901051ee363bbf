import { sql } from 'kysely'
import { applyFact, emptyConversation } from '../../machines/conversation.ts'
import type { ConversationKey } from '../../machines/ids.ts'
import { appender } from './append.ts'
import { prepare, type Database } from './database.ts'
import { decodeFact, MESSAGE_FACTS, OUTPUT_FACTS } from './codec/facts.ts'
import { decodeSnapshot } from './codec/snapshot.ts'
import type { GroupCommit } from './group-commit.ts'
import type { ConversationStore } from './journal.ts'

export function conversationStore(database: Database, writer: GroupCommit): ConversationStore {
  const { summaryOf, openTaskFacts, withOpenTasks, erasures, receipt } = queries(database)
  const keysIn = async (query: typeof erasures) => (await database.read(query)).map((row) => row.conversation)
  return {
    append: appender(database, writer),

    async load(key) {
      const [row] = await database.read(summaryOf({ key }))
      if (!row) return undefined
      const facts = await database.read(openTaskFacts({ key }))
      const { tasks } = facts.map(decodeFact).reduce(applyFact, emptyConversation(key))
      return { ...emptyConversation(key), ...decodeSnapshot(row), version: row.version, tasks }
    },

    withOpenTasks: () => keysIn(withOpenTasks),
    unfinished: async () => (await Promise.all([withOpenTasks, erasures].map(keysIn))).flat(),
    receipt: async (key) => (await database.read(receipt({ key })))[0],
  }
}

function queries({ build }: Database) {
  type Key = { key: ConversationKey }
  // A literal, so that the database sees that the partial index applies.
  const openTasks = build.selectFrom('tasks').where('open', '=', sql.lit(1))
  return {
    summaryOf: prepare(({ key }: Key) =>
      build.selectFrom('conversations').select(['key', 'version', 'summary']).where('key', '=', key),
    ),
    openTaskFacts: prepare(({ key }: Key) =>
      openTasks
        .innerJoin('facts', 'facts.subject', 'tasks.id')
        .select(['subject', 'body'])
        .where('conversation', '=', key)
        .where('type', 'not in', [...MESSAGE_FACTS, ...OUTPUT_FACTS])
        .orderBy('seq'),
    ),
    withOpenTasks: openTasks
      .select('conversation')
      .groupBy('conversation')
      .orderBy(({ fn }) => fn.min('id'))
      .compile(),
    erasures: build.selectFrom('erasures').select('conversation').compile(),
    receipt: prepare(({ key }: { key: string }) =>
      build.selectFrom('receipts').select(['key', 'digest', 'task_id as taskId']).where('key', '=', key),
    ),
  }
}

/** Turns an append into statements: its guards, the facts, and the rows that index them. */
import { sql } from 'kysely'
import type { Conversation } from '../../machines/conversation.ts'
import { stateAfter, type Recorded } from '../../machines/facts.ts'
import { isTerminal } from '../../machines/vocabulary.ts'
import { blobWrites } from './blobs.ts'
import { fencer } from './cluster.ts'
import { prepare, type Database, type Statement } from './database.ts'
import { deliveryWrites } from './deliveries.ts'
import { encodeFact } from './codec/facts.ts'
import { encodeSnapshot } from './codec/snapshot.ts'
import { erasureIndexer } from './erasure.ts'
import type { GroupCommit } from './group-commit.ts'
import type { Append, AppendResult, Receipt } from './journal.ts'
import type { Schema } from './schema.ts'
import { unindexedTaskWrites } from './search/unindexed.ts'
import { usageCounter } from './usage.ts'

const GUARD = { isGuard: true }

export function appender(database: Database, writer: GroupCommit): (append: Append) => Promise<AppendResult> {
  const { advance, begin, insertFact, insertReceipt } = streamWrites(database)
  const index = taskIndexer(database)
  const countUsage = usageCounter(database)
  const fence = fencer(database)
  const indexErasure = erasureIndexer(database)
  const { put: putBlob } = blobWrites(database)
  const { put: putDelivery } = deliveryWrites(database)

  return async ({ conversation, facts, receipt, deliveries = [], lease, summary, beforeBulk }) => {
    const { key, version } = conversation
    const row = {
      key,
      version,
      summary: summary ?? encodeSnapshot(conversation),
      active_at: facts.at(-1)?.at ?? null,
      expected: version - facts.length,
    }
    const statements: Statement[] = [...fence(lease), row.expected === 0 ? begin(row) : advance(row)]
    const receiptIndex = statements.length
    if (receipt) statements.push(insertReceipt(receipt))
    const storedFacts: Recorded[] = []
    let bulkBytes = 0
    for (const fact of facts) {
      const { row: factRow, stored, bulk } = encodeFact(key, fact)
      storedFacts.push(stored)
      statements.push(insertFact(factRow), ...index(conversation, fact), ...countUsage(fact))
      if (!('taskId' in fact)) statements.push(...indexErasure(key, fact))
      if (bulk) statements.push(...putBlob(bulk.blob, bulk.bytes))
      bulkBytes += bulk?.blob.bytes ?? 0
    }
    for (const delivery of deliveries) statements.push(putDelivery(delivery))

    if (bulkBytes > 0) await beforeBulk?.(bulkBytes)
    const failedGuard = await writer.write(statements)
    if (failedGuard === undefined) return storedFacts
    return failedGuard === receiptIndex ? 'repeated' : 'stale'
  }
}

function streamWrites({ build }: Database) {
  type Row = Schema['conversations'] & { expected: number }
  return {
    begin: prepare(
      ({ key, version, summary, active_at }: Row) =>
        build
          .insertInto('conversations')
          .values({ key, version, summary, active_at })
          .onConflict((conflict) => conflict.doNothing()),
      GUARD,
    ),
    advance: prepare(
      ({ key, version, summary, active_at, expected }: Row) =>
        build
          .updateTable('conversations')
          .set({ version, summary, active_at })
          .where('key', '=', key)
          .where('version', '=', expected),
      GUARD,
    ),
    insertReceipt: prepare(
      ({ key, digest, taskId }: Receipt) =>
        build
          .insertInto('receipts')
          .values({ key, digest, task_id: taskId })
          .onConflict((conflict) => conflict.doNothing()),
      GUARD,
    ),
    insertFact: prepare(({ subject, seq, type, format, body }: Schema['facts']) =>
      build.insertInto('facts').values({ subject, seq, type, format, body }),
    ),
  }
}

function taskIndexer(database: Database): (conversation: Conversation, fact: Recorded) => Statement[] {
  const { build } = database
  const { list: listForSearch } = unindexedTaskWrites(database)
  type Row = Schema['tasks']
  const insert = prepare(
    ({ id, conversation, owner, context_id, alias, status_at }: Omit<Row, 'state' | 'open'>) =>
      build
        .insertInto('tasks')
        .values({ id, conversation, owner, context_id, alias, status_at, state: 'submitted', open: 1 }),
  )
  type Status = Pick<Row, 'id' | 'state' | 'status_at'>
  // Two statements, because setting `open` rewrites the index of open tasks even if the value stays the same.
  const update = prepare(({ id, state, status_at }: Status) =>
    build.updateTable('tasks').set({ state, status_at }).where('id', '=', id),
  )
  const close = prepare(({ id, state, status_at }: Status) =>
    build.updateTable('tasks').set({ state, status_at, open: 0 }).where('id', '=', id),
  )
  const count = prepare(
    ({ owner, state }: Pick<Row, 'owner' | 'state'>) =>
      build
        .insertInto('task_totals')
        .values({ owner, state, total: 1 })
        .onConflict((conflict) =>
          conflict.columns(['owner', 'state']).doUpdateSet({ total: sql`task_totals.total + 1` }),
        ),
    { isContended: true },
  )

  return ({ key, owner = '' }, fact) => {
    const state = stateAfter(fact)
    if (!state || !('taskId' in fact)) return []
    const { taskId: id, at: status_at } = fact
    if (fact.type === 'taskAccepted') {
      return [
        insert({
          id,
          conversation: key,
          owner,
          context_id: fact.contextId,
          alias: fact.alias ?? null,
          status_at,
        }),
      ]
    }
    if (!isTerminal(state)) return [update({ id, state, status_at })]
    return [close({ id, state, status_at }), count({ owner, state }), listForSearch({ id, status_at })]
  }
}

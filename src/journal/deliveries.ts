import { sql } from 'kysely'
import { fencer } from './cluster.ts'
import { checked, decodeRecord } from './codec/record.ts'
import { jsonObject } from './codec/vocabulary.ts'
import { prepare, type Database, type Statement } from './database.ts'
import type { GroupCommit } from './group-commit.ts'
import type { Delivery, DeliveryKey, DeliveryStore } from './journal.ts'
import type { Schema } from './schema.ts'

type Row = Schema['deliveries']

export function deliveryStore(database: Database, writer: GroupCommit): DeliveryStore {
  const writes = deliveryWrites(database)
  const fence = fencer(database)
  const store = async (...statements: Statement[]) => {
    if ((await writer.write(statements)) !== undefined) throw new Error('another replica has the delivery')
  }
  const onChannel = (channel: Delivery['channel']) =>
    database.build.selectFrom('deliveries').selectAll().where('channel', '=', channel)
  const ofTask = prepare(({ channel, taskId }: Omit<DeliveryKey, 'id'>) =>
    onChannel(channel).where('task_id', '=', taskId).orderBy('id'),
  )
  const pending = prepare(({ channel }: Pick<Delivery, 'channel'>) =>
    onChannel(channel).where('done', '=', sql.lit(0)).orderBy('task_id'),
  )
  return {
    put: (delivery) => store(writes.put(delivery)),
    update: (delivery, lease) => store(...fence(lease), writes.update(delivery)),
    remove: (key) => store(writes.remove(key)),
    ofTask: async (channel, taskId) => (await database.read(ofTask({ channel, taskId }))).map(fromRow),
    pending: async (channel) => (await database.read(pending({ channel }))).map(fromRow),
  }
}

export function deliveryWrites({ build }: Database) {
  const put = prepare(({ channel, task_id, id, target, sent_seq, done }: Row) =>
    build
      .insertInto('deliveries')
      .values({ channel, task_id, id, target, sent_seq, done })
      .onConflict((conflict) =>
        conflict.columns(['task_id', 'channel', 'id']).doUpdateSet({ target, sent_seq, done }),
      ),
  )
  const update = prepare(({ channel, task_id, id, target, sent_seq, done }: Row) =>
    build
      .updateTable('deliveries')
      .set({ target, sent_seq, done })
      .where((where) => where.and({ channel, task_id, id })),
  )
  return {
    put: (delivery: Delivery) => put(toRow(delivery)),
    update: (delivery: Delivery) => update(toRow(delivery)),
    remove: prepare(({ channel, taskId, id }: DeliveryKey) =>
      build.deleteFrom('deliveries').where((where) => where.and({ channel, task_id: taskId, id })),
    ),
  }
}

function toRow({ channel, taskId, id, target, sentSeq, done }: Delivery): Row {
  return {
    channel,
    task_id: taskId,
    id,
    target: JSON.stringify(target),
    sent_seq: sentSeq,
    done: done ? 1 : 0,
  }
}

function fromRow({ channel, task_id, id, target, sent_seq, done }: Row): Delivery {
  return {
    channel,
    taskId: task_id,
    id,
    target: decodeRecord(task_id, target, (value) => checked(jsonObject, value)),
    sentSeq: sent_seq,
    done: done === 1,
  }
}

/** The delivery's key as one string, which is also the subject of its lease. */
export function nameOf({ channel, taskId, id }: DeliveryKey): string {
  return `${channel} ${taskId} ${id}`
}

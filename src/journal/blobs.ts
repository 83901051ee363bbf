/**
 * Blobs hold content that is too large for a fact. They are rows of the journal, so every replica sees them, and backups
 * and `move` carry them. Each blob belongs to one task, and goes when that task does.
 */
import { setImmediate } from 'node:timers/promises'
import { sql } from 'kysely'
import { nanoid } from 'nanoid'
import type { TaskId } from '../../machines/ids.ts'
import type { BlobRef } from '../../machines/vocabulary.ts'
import { prepare, type Database, type Statement } from './database.ts'
import { UnreadableRecord } from './errors.ts'
import type { GroupCommit } from './group-commit.ts'
import type { Schema } from './schema.ts'

/** The size of one row, and so the most that a reader holds in memory. */
const CHUNK_BYTES = 256 * 1024
/** One commit writes or deletes at most this much of a blob, so that other commits hardly wait for it. */
const STEP_BYTES = 4 * CHUNK_BYTES
const SWEEP_PAGE = 100

type BlobKey = Pick<BlobRef, 'taskId' | 'name'>
type Source = AsyncIterable<Uint8Array> | Iterable<Uint8Array>

/** From `start` up to, but not including, `end`. */
export interface ByteRange {
  readonly start?: number
  readonly end?: number
}

export interface BlobStore {
  /**
   * Stores a stream of any length for an open task, and resolves once all of it is on disk. If the source
   * throws or the task ends first, it rejects and nothing is kept. It counts towards `account` from its first byte.
   */
  write(taskId: TaskId, source: Source, account?: string): Promise<BlobRef>
  /** The total size of the blobs that were written for this account. */
  bytesOf(account: string): Promise<number>
  /** Reads each piece only when it is pulled. Throws `UnreadableRecord` if a piece is missing. */
  read(blob: BlobRef, range?: ByteRange): AsyncGenerator<Uint8Array, void>
  /** Deletes a blob that no fact has come to refer to. */
  remove(blob: BlobRef): Promise<void>
  /** Deletes the blobs of removed tasks, and those that a crash left half written. The next sweep finishes an interrupted one. */
  sweep(): Promise<void>
}

export function blobStore(database: Database, writer: GroupCommit): BlobStore {
  const query = { ...blobWrites(database), ...streamWrites(database), ...removals(database) }

  async function writeStream(key: BlobKey, source: Source, account: string | null): Promise<number> {
    const commit = async (...statements: Statement[]) => {
      if ((await writer.write(statements)) !== undefined) throw new Error('the task has ended')
    }
    await commit(query.begin({ ...key, account }))
    let bytes = 0
    for await (const step of inSteps(source)) {
      const chunks = query.chunks(key, bytes, step)
      bytes += step.length
      await commit(query.advance({ ...key, bytes, state: 'writing' }), ...chunks)
    }
    await commit(query.advance({ ...key, bytes, state: 'whole' }))
    return bytes
  }

  async function remove(key: BlobKey): Promise<void> {
    await writer.write([query.discard(key)])
    const [last] = await database.read(query.lastChunk(key))
    for (let start = last?.start ?? 0; start >= STEP_BYTES; start -= STEP_BYTES) {
      await writer.write([query.truncate({ ...key, start: start - STEP_BYTES + CHUNK_BYTES })])
    }
    await writer.write([query.truncate({ ...key, start: 0 }), query.forget(key)])
  }

  async function sweep(): Promise<void> {
    for (let page; (page = await database.read(query.abandoned)).length > 0;) {
      for (const key of page) await remove(key)
    }
  }

  return {
    read: blobReader(database),
    remove,
    sweep,

    bytesOf: async (account) => (await database.read(query.bytesOf({ account })))[0]?.bytes ?? 0,

    async write(taskId, source, account) {
      // Without retention, nothing else would clear away what a crash has left.
      await sweep()
      const key = { taskId, name: nanoid() }
      try {
        return { ...key, bytes: await writeStream(key, source, account ?? null) }
      } catch (error) {
        await remove(key).catch(() => 'a sweep removes it once its task has ended')
        throw error
      }
    },
  }
}

function blobReader(database: Database): BlobStore['read'] {
  const chunkAt = prepare(({ taskId, name, start }: BlobKey & { start: number }) =>
    database.build
      .selectFrom('blob_chunks')
      .select('data')
      .where((where) => where.and({ task_id: taskId, name, start })),
  )

  return async function* read(blob, range = {}) {
    const end = Math.min(range.end ?? Infinity, blob.bytes)
    for (let position = range.start ?? 0; position < end;) {
      const start = position - (position % CHUNK_BYTES)
      const [chunk] = await database.read(chunkAt({ ...blob, start }))
      if (chunk?.data.length !== Math.min(CHUNK_BYTES, blob.bytes - start)) {
        throw new UnreadableRecord(blob.taskId, `its blob ${blob.name} lacks the bytes from ${start}`)
      }
      yield chunk.data.subarray(position - start, end - start)
      position = start + CHUNK_BYTES
      // SQLite answers at once, so a reader that never waits would hold the event loop for the whole blob.
      if (position < end) await setImmediate()
    }
  }
}

/** Statements that write or discard blobs as part of a larger transaction. */
export function blobWrites({ build }: Database) {
  const insert = prepare(({ taskId, name, bytes }: BlobRef) =>
    build.insertInto('blobs').values({ task_id: taskId, name, bytes, state: 'whole' }),
  )
  const insertChunk = prepare(
    ({ taskId, name, start, data }: BlobKey & { start: number; data: Uint8Array }) =>
      build.insertInto('blob_chunks').values({ task_id: taskId, name, start, data }),
  )
  const chunks = (key: BlobKey, start: number, bytes: Uint8Array): Statement[] =>
    Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) => {
      const offset = index * CHUNK_BYTES
      return insertChunk({
        ...key,
        start: start + offset,
        data: bytes.subarray(offset, offset + CHUNK_BYTES),
      })
    })
  return {
    chunks,
    put: (key: BlobKey, bytes: Uint8Array): Statement[] => [
      insert({ ...key, bytes: bytes.length }),
      ...chunks(key, 0, bytes),
    ],
    /** Hands all of a task's blobs to the next `sweep`. */
    discardAll: prepare(({ taskId }: Pick<BlobKey, 'taskId'>) =>
      build.updateTable('blobs').set({ state: 'discarded' }).where('task_id', '=', taskId),
    ),
  }
}

function openTask({ build }: Database) {
  return build.selectFrom('tasks').where('open', '=', 1)
}

/** These writes are guards, so that a stream stops when its task ends or its blob is discarded. */
function streamWrites(database: Database) {
  const { build } = database
  const task = (id: TaskId) => openTask(database).where('id', '=', id)
  return {
    bytesOf: prepare(({ account }: { account: string }) =>
      build
        .selectFrom('blobs')
        .select(sql<number | null>`cast(sum(bytes) as bigint)`.as('bytes'))
        .where('account', '=', account),
    ),
    begin: prepare(
      ({ taskId, name, account }: BlobKey & Pick<Schema['blobs'], 'account'>) =>
        build
          .insertInto('blobs')
          .columns(['task_id', 'name', 'account', 'state', 'bytes'])
          .expression(
            task(taskId).select([
              'id',
              sql.val(name).as('name'),
              sql.val(account).as('account'),
              sql.lit('writing').as('state'),
              sql.lit(0).as('bytes'),
            ]),
          ),
      { isGuard: true },
    ),
    advance: prepare(
      ({ taskId, name, bytes, state }: BlobRef & Pick<Schema['blobs'], 'state'>) =>
        build
          .updateTable('blobs')
          .set({ state, bytes })
          .where((where) => where.and({ task_id: taskId, name, state: 'writing' }))
          .where((where) => where.exists(task(taskId).select('id'))),
      { isGuard: true },
    ),
  }
}

function removals(database: Database) {
  const { build } = database
  const ownTask = openTask(database).select('id').where('id', '=', sql.ref<TaskId>('blobs.task_id'))
  return {
    abandoned: build
      .selectFrom('blobs')
      .select(['task_id as taskId', 'name'])
      // A literal, so that the database sees that the partial index applies.
      .where('state', '!=', sql.lit('whole'))
      .where((where) => where.or([where('state', '=', 'discarded'), where.not(where.exists(ownTask))]))
      .limit(SWEEP_PAGE)
      .compile(),
    discard: prepare(({ taskId, name }: BlobKey) =>
      build
        .updateTable('blobs')
        .set({ state: 'discarded' })
        .where((where) => where.and({ task_id: taskId, name })),
    ),
    lastChunk: prepare(({ taskId, name }: BlobKey) =>
      build
        .selectFrom('blob_chunks')
        .select('start')
        .where((where) => where.and({ task_id: taskId, name }))
        .orderBy('start', 'desc')
        .limit(1),
    ),
    truncate: prepare(({ taskId, name, start }: BlobKey & { start: number }) =>
      build
        .deleteFrom('blob_chunks')
        .where((where) => where.and({ task_id: taskId, name }))
        .where('start', '>=', start),
    ),
    forget: prepare(({ taskId, name }: BlobKey) =>
      build.deleteFrom('blobs').where((where) => where.and({ task_id: taskId, name })),
    ),
  }
}

/** Regroups the source into pieces of `STEP_BYTES`. Each is a copy, because a source may reuse its buffer. */
async function* inSteps(source: Source): AsyncGenerator<Uint8Array> {
  let step = new Uint8Array(STEP_BYTES)
  let length = 0
  for await (let rest of source) {
    while (rest.length > 0) {
      const taken = rest.subarray(0, STEP_BYTES - length)
      step.set(taken, length)
      length += taken.length
      rest = rest.subarray(taken.length)
      if (length < STEP_BYTES) continue
      yield step
      step = new Uint8Array(STEP_BYTES)
      length = 0
    }
  }
  if (length > 0) yield step.subarray(0, length)
}

/**
 * Removes what a conversation has stored. Its row and the facts that belong to no task stay, so that a later task is told
 * of the erasure. Its receipts stay too, so that no message runs twice. None of these holds any of its text.
 */
import pLimit from 'p-limit'
import type { Recorded, SessionBound } from '../../machines/facts.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import type { Binding } from '../../machines/vocabulary.ts'
import type { BlobStore } from './blobs.ts'
import { decodeFact } from './codec/facts.ts'
import { decodeSnapshot } from './codec/snapshot.ts'
import { prepare, type Database, type Statement } from './database.ts'
import type { GroupCommit } from './group-commit.ts'
import { sessionRemoval } from './postgres/session-search.ts'
import { taskRemoval, type EndedTask } from './pruning.ts'
import type { Schema } from './schema.ts'

/** How many tasks are removed at once. The commits that share their transaction must hardly notice. */
const BATCH_SIZE = 100

/** Each step is refused once the conversation is past `version`, because another replica has then finished the erasure. */
export interface Erasure {
  readonly key: ConversationKey
  readonly version: number
}

export interface TaskToErase extends EndedTask {
  readonly pendingDeliveries: readonly Pick<Schema['deliveries'], 'channel' | 'id'>[]
}

export interface ErasureStore {
  assertCurrent(erasure: Erasure): Promise<void>
  /** Every binding that the conversation had up to the erasure. */
  bindings(erasure: Erasure): Promise<Binding[]>
  /** A batch of the conversation's remaining tasks, oldest first. Rejects if the conversation is past the erasure's version. */
  nextTasks(erasure: Erasure): Promise<TaskToErase[]>
  removeTasks(erasure: Erasure, tasks: readonly TaskToErase[]): Promise<void>
  /** Removes what the journal keeps for these sessions. On PostgreSQL that includes the sessions themselves. */
  removeSessions(erasure: Erasure, sessionIds: readonly string[]): Promise<void>
  /** Removes what the database still keeps of deleted rows. It reads much of the journal, but commits go on. */
  scrub(): Promise<void>
}

export function erasureStore(database: Database, writer: GroupCommit, blobs: BlobStore): ErasureStore {
  const query = queries(database)
  const oneAtATime = pLimit(1)
  const movedOn = () => new Error('someone else has written to the conversation, or owns it')

  async function remove(erasure: Erasure, statements: Statement[]): Promise<void> {
    if ((await writer.write([query.isUnchanged(erasure), ...statements])) === 0) throw movedOn()
  }

  async function withDeliveries(task: EndedTask): Promise<TaskToErase> {
    return { ...task, pendingDeliveries: await database.read(query.pendingDeliveries(task)) }
  }

  async function current(erasure: Erasure) {
    const [row] = await database.read(query.conversation(erasure))
    if (!row) throw movedOn()
    return row
  }

  return {
    async assertCurrent(erasure) {
      await current(erasure)
    },

    async bindings(erasure) {
      return (await database.read(query.bindings(erasure))).map(
        (row) => decodeFact<SessionBound>(row).binding,
      )
    },

    async nextTasks(erasure) {
      const { owner = '', contextId = '' } = decodeSnapshot(await current(erasure))
      const tasks = await database.read(query.tasks({ ...erasure, owner, contextId }))
      return Promise.all(tasks.map(withDeliveries))
    },

    async removeTasks(erasure, tasks) {
      await Promise.all(
        tasks.map((task) =>
          remove(
            erasure,
            query.taskRemoval.map((statement) => statement(task)),
          ),
        ),
      )
    },

    async removeSessions(erasure, sessionIds) {
      const removals = [...query.sessionRemoval, ...('notices' in database ? sessionRemoval : [])]
      await remove(
        erasure,
        sessionIds.flatMap((id) => removals.map((statement) => statement({ id }))),
      )
      await blobs.sweep()
    },

    scrub: () => oneAtATime(() => database.scrub()),
  }
}

function queries(database: Database) {
  const { build } = database
  const isAt = ({ key, version }: Erasure) => ({ key, version })
  const conversationAt = (erasure: Erasure) =>
    build
      .selectFrom('conversations')
      .select(['key', 'summary'])
      .where((where) => where.and(isAt(erasure)))
  return {
    conversation: prepare(conversationAt),
    isUnchanged: prepare(
      (erasure: Erasure) =>
        build
          .updateTable('conversations')
          .set({ version: erasure.version })
          .where((where) => where.and(isAt(erasure))),
      { isGuard: true },
    ),
    bindings: prepare(({ key, version }: Erasure) =>
      build
        .selectFrom('facts')
        .select(['subject', 'body'])
        .where((where) => where.and({ subject: key, type: 'sessionBound' }))
        .where('seq', '<=', version),
    ),
    // No index leads from a conversation to its ended tasks, but one does from its context id and owner.
    tasks: prepare((found: Erasure & { owner: string; contextId: string }) =>
      build
        .selectFrom('tasks')
        .select(['id', 'owner', 'state', 'status_at'])
        .where((where) =>
          where.and({ context_id: found.contextId, owner: found.owner, conversation: found.key }),
        )
        .where((where) => where.exists(conversationAt(found)))
        .orderBy('status_at')
        .limit(BATCH_SIZE),
    ),
    pendingDeliveries: prepare(({ id }: { id: TaskId }) =>
      build
        .selectFrom('deliveries')
        .select(['channel', 'id'])
        .where((where) => where.and({ task_id: id, done: 0 })),
    ),
    taskRemoval: [
      // A guard: retention may have been quicker, and the totals must not count the task out twice.
      prepare(({ id }: { id: TaskId }) => build.deleteFrom('tasks').where('id', '=', id), { isGuard: true }),
      ...taskRemoval(database),
    ],
    sessionRemoval: (['peer_conversations', 'workspace_files'] as const).map((table) =>
      prepare(({ id }: { id: string }) => build.deleteFrom(table).where('session_id', '=', id)),
    ),
  }
}

/** Keeps the list of unfinished erasures in step with a conversation's facts. */
export function erasureIndexer({ build }: Database): (key: ConversationKey, fact: Recorded) => Statement[] {
  type Row = Schema['erasures']
  const add = prepare(({ conversation }: Row) => build.insertInto('erasures').values({ conversation }))
  const drop = prepare(({ conversation }: Row) =>
    build.deleteFrom('erasures').where('conversation', '=', conversation),
  )
  return (conversation, { type }) => {
    if (type === 'erasureBegun') return [add({ conversation })]
    return type === 'erased' ? [drop({ conversation })] : []
  }
}

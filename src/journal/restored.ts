/**
 * A backup is marked by what it lacks: the one row of the table `original`. `pg_dump` can leave a row out
 * but cannot add one, and so the mark travels inside the journal, however the backup is put back.
 */
import { applyFact, emptyConversation } from '../../machines/conversation.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import { endingsAfterRestore } from '../../machines/restore.ts'
import { systemClock } from '../common/clock.ts'
import type { Database, Statement } from './database.ts'
import { UnreadableRecord } from './errors.ts'
import type { Append, ConversationStore } from './journal.ts'

export const ORIGINAL_TABLE = 'original'

/** How many conversations have their tasks ended in one commit. */
const CONVERSATIONS_AT_ONCE = 200

export function markAsOriginal({ build }: Database): Statement {
  return build
    .insertInto(ORIGINAL_TABLE)
    .values({ id: 1 })
    .onConflict((conflict) => conflict.doNothing())
    .compile()
}

export function markAsCopy({ build }: Database): Statement {
  return build.deleteFrom(ORIGINAL_TABLE).compile()
}

/**
 * Makes a copy the original, once all its open tasks have ended, and resolves to those that this call ended.
 * The next start finishes it after a crash, and several replicas may run it at once.
 */
export async function adoptCopy(database: Database, store: ConversationStore): Promise<TaskId[]> {
  const original = database.build.selectFrom(ORIGINAL_TABLE).select('id').compile()
  const isAdopted = async () => (await database.read(original)).length > 0
  if (await isAdopted()) return []

  const ended: TaskId[] = []
  const keys = await store.withOpenTasks()
  while (keys.length > 0) {
    const batch = keys.splice(0, CONVERSATIONS_AT_ONCE)
    const endings = await Promise.all(batch.map((key) => endingsOf(database, store, key)))
    // A quicker replica may have finished and taken new tasks. Those must not be ended, and none was loaded before it finished.
    if (await isAdopted()) return ended
    const storing = endings
      .filter((ending) => ending !== undefined)
      .map(async ({ append, taskIds }) => {
        if (Array.isArray(await store.append(append))) ended.push(...taskIds)
        else keys.push(append.conversation.key)
      })
    await Promise.all(storing)
  }
  await database.commit([markAsOriginal(database)])
  return ended
}

/** The append that ends the conversation's open tasks, or nothing if it has none. */
async function endingsOf(database: Database, store: ConversationStore, key: ConversationKey) {
  const { conversation, open, summary } = await store.load(key).then(
    (loaded = emptyConversation(key)) => ({ conversation: loaded, open: loaded.tasks, summary: undefined }),
    (error: unknown) => {
      if (error instanceof UnreadableRecord) return readIndexes(database, key)
      throw error
    },
  )
  const facts = endingsAfterRestore({ version: conversation.version, tasks: open }, systemClock.now())
  const append: Append = { conversation: facts.reduce(applyFact, conversation), facts, summary }
  return facts.length > 0 ? { append, taskIds: open.map(({ id }) => id) } : undefined
}

/** An unreadable conversation may be mended later, so its tasks must end too. The indexes say which they are. */
async function readIndexes(database: Database, key: ConversationKey) {
  const open = await database.read(
    database.build
      .selectFrom('tasks')
      .innerJoin('conversations', 'conversations.key', 'tasks.conversation')
      .select(['tasks.id', 'tasks.owner', 'conversations.version', 'conversations.summary'])
      .where('conversations.key', '=', key)
      .where('tasks.open', '=', 1)
      .orderBy('tasks.id')
      .compile(),
  )
  const { owner, version = 0, summary } = open[0] ?? {}
  return { conversation: { ...emptyConversation(key), owner, version }, open, summary }
}

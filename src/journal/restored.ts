/**
 * A backup is marked by what it lacks: the one row of the table `original`. `pg_dump` can leave a row out
 * but cannot add one, and so the mark travels inside the journal, however the backup is put back.
 */
import { applyFact, type Conversation } from '../../machines/conversation.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import { endingsAfterRestore } from '../../machines/restore.ts'
import { systemClock } from '../common/clock.ts'
import type { Database, Statement } from './database.ts'
import { UnreadableRecord } from './errors.ts'
import type { ConversationStore } from './journal.ts'

export const ORIGINAL_TABLE = 'original'

/** They share one commit. */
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
 * It finishes after a crash, and several replicas may do it at once.
 */
export async function adoptCopy(database: Database, store: ConversationStore): Promise<TaskId[]> {
  const original = database.build.selectFrom(ORIGINAL_TABLE).select('id').compile()
  const isAdopted = async () => (await database.read(original)).length > 0
  if (await isAdopted()) return []

  const ended: TaskId[] = []
  const keys = await store.withOpenTasks()
  while (keys.length > 0) {
    const batch = keys.splice(0, CONVERSATIONS_AT_ONCE)
    const conversations = await Promise.all(batch.map((key) => loadIfReadable(store, key)))
    // A quicker replica may have finished and taken new tasks. What was loaded before it did holds none.
    if (await isAdopted()) return ended
    const endTasks = async (conversation: Conversation) => {
      const facts = endingsAfterRestore(conversation, systemClock.now())
      if (facts.length === 0) return
      const result = await store.append({ conversation: facts.reduce(applyFact, conversation), facts })
      if (result === 'stored') ended.push(...conversation.tasks.map(({ id }) => id))
      else keys.push(conversation.key)
    }
    await Promise.all(conversations.filter((conversation) => conversation !== undefined).map(endTasks))
  }
  await database.commit([markAsOriginal(database)])
  return ended
}

/** An unreadable conversation cannot run either, and must not keep the others from opening. */
async function loadIfReadable(store: ConversationStore, key: ConversationKey) {
  try {
    return await store.load(key)
  } catch (error) {
    if (error instanceof UnreadableRecord) return undefined
    throw error
  }
}

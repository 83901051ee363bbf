import type { Journal } from '../../src/journal/journal.ts'

interface Keys {
  /** Ids, by the name of the opening message. */
  tasks: Record<string, string>
  conversations: string[]
  receipts: string[]
}

/** All that a journal holds under these keys, as the node reads it. */
export async function contentsOf({ tasks, conversations, deliveries }: Journal, keys: Keys) {
  const ids = Object.values(keys.tasks)
  return {
    tasks: await Promise.all(ids.map((id) => tasks.get(id))),
    deliveries: (await Promise.all(ids.map((id) => deliveries.ofTask('hub', id)))).flat(),
    conversations: await Promise.all(keys.conversations.map((key) => conversations.load(key))),
    withOpenTasks: await conversations.withOpenTasks(),
    receipts: await Promise.all(keys.receipts.map((key) => conversations.receipt(key))),
  }
}

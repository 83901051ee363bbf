/** Fills a stopped node's journal, far faster than dsh could run the tasks. */
import { applyFact, emptyConversation } from '../../machines/conversation.ts'
import type { Fact } from '../../machines/facts.ts'
import type { Caller } from '../../machines/vocabulary.ts'
import { openJournal } from '../../src/journal/open.ts'
import { conversationKey, newId } from '../../src/runtime/identity.ts'
import type { Dsh } from '../support/dsh.ts'

const caller: Caller = { door: 'a2a', tenant: '', authenticated: true, id: 'archive', access: 'full' }

/** `stored 0` is the oldest, and the only one that failed. They take turns in ten conversations. */
export async function storeTasks(dsh: Dsh, count: number) {
  const journal = await openJournal({ dataDirectory: dsh.dataDirectory, dshHome: dsh.home })
  const start = Date.now() - count * 1000
  const numbers = Array.from({ length: count }, (_, number) => number)

  for (const [contextId, own] of Map.groupBy(numbers, (number) => `archive-${number % 10}`)) {
    const facts = own
      .flatMap((number) => factsOf(number, contextId, start + number * 1000))
      .map((fact, index) => ({ ...fact, seq: index + 1 }))
    const conversation = facts.reduce(applyFact, emptyConversation(conversationKey(caller, contextId)))
    await journal.conversations.append({ conversation, facts })
  }
  await journal.close()
}

function factsOf(number: number, contextId: string, at: number) {
  const [taskId, title] = [newId(at), `stored ${number}`]
  const facts: Fact[] = [
    { type: 'taskAccepted', taskId, contextId, caller, title, queueTimeoutMs: null },
    { type: 'messageReceived', taskId, message: { messageId: taskId, parts: [{ text: title }] } },
    { type: 'taskEnded', taskId, state: number === 0 ? 'failed' : 'completed' },
  ]
  return facts.map((fact) => ({ ...fact, at }))
}

/** Writes facts as the runtime would, without one. */
import { applyFact, emptyConversation } from '../../machines/conversation.ts'
import type { Fact } from '../../machines/facts.ts'
import { ownerOf, type Caller, type TerminalState } from '../../machines/vocabulary.ts'
import type { Append, Delivery, Journal } from '../../src/journal/journal.ts'

export const caller: Caller = { door: 'a2a', tenant: '', authenticated: true, id: 'alice', access: 'full' }
export const owner = ownerOf(caller)
export const NOW = 1_800_000_000_000

export const accepted = (taskId: string, { text = 'hello', ...fields }: Record<string, any> = {}): Fact[] => [
  {
    type: 'taskAccepted',
    taskId,
    contextId: 'chat',
    caller,
    title: 'hello',
    queueTimeoutMs: null,
    ...fields,
  },
  { type: 'messageReceived', taskId, message: { messageId: taskId, parts: [{ text }] } },
]

export const ended = (taskId: string, state: TerminalState = 'completed'): Fact => ({
  type: 'taskEnded',
  taskId,
  state,
})

export const webhook = (taskId: string, id = 'hook'): Delivery => ({
  channel: 'push',
  taskId,
  id,
  target: { url: 'https://example.com' },
  sentSeq: 0,
  done: false,
})

/** Returns the function that appends to the conversation. Its version moves on only with a stored append. */
export function writerOf(journal: Journal, key: string) {
  let stored = emptyConversation(key)
  return async (news: Fact[], { at = NOW, ...attached }: Partial<Append> & { at?: number } = {}) => {
    const facts = news.map((fact, index) => ({ ...fact, seq: stored.version + index + 1, at }))
    const conversation = facts.reduce(applyFact, stored)
    const result = await journal.conversations.append({ conversation, facts, ...attached })
    if (typeof result === 'string') return result
    stored = conversation
    return 'stored'
  }
}

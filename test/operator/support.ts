/** A real journal with no runtime on it, filled with whatever facts a test needs. */
import { join } from 'node:path'
import { applyFact, emptyConversation } from '../../machines/conversation.ts'
import { onJournal } from '../../src/cli/connect.ts'
import { openJournal } from '../../src/journal/open.ts'
import { conversationKey, newId } from '../../src/runtime/identity.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'

export const caller = (id, door = 'a2a', tenant = ''): any => ({
  door,
  tenant,
  authenticated: true,
  id,
  access: 'full',
})

export async function openStore({ home = temporaryDirectory(), url = null }: any = {}) {
  const location = { dshHome: home, dataDirectory: join(home, 'a2a-node'), store: { url } }
  const journal = await openJournal(location)
  const close = () => journal.close()
  cleanUp(close)
  let time = Date.now()

  /** Stores a task in `state`, a millisecond after the one before. `facts` come before its end. */
  async function addTask(options: any = {}) {
    const {
      from = caller('alice'),
      state = 'completed',
      at = time++,
      text = 'hello',
      facts = [],
      alias,
    } = options
    const taskId = newId(at)
    const { contextId = taskId, delivery } = options
    const key = conversationKey(from, contextId)
    const before = (await journal.conversations.load(key)) ?? emptyConversation(key)
    const request = { kind: 'question', id: 'q', questions: [{ id: 'a', question: 'Which one?' }] }
    const binding = { sessionId: `session-${contextId}`, cwd: '/work', presetId: null }
    const ending = {
      submitted: [],
      working: [],
      'input-required': [{ type: 'inputRequested', request, workedMs: 0 }],
    }[state] ?? [{ type: 'taskEnded', state, failure: options.failure }]
    const own = [
      { type: 'taskAccepted', contextId, caller: from, title: text.slice(0, 80), queueTimeoutMs: 1, alias },
      { type: 'messageReceived', message: { messageId: taskId, parts: [{ text }] } },
      ...(state === 'submitted' ? [] : [{ type: 'workStarted' }]),
      ...facts,
      ...ending,
    ].map((fact) => ({ ...fact, taskId }))
    const all = [...(before.binding ? [] : [{ type: 'sessionBound', binding, cause: 'firstTask' }]), ...own]
    const recorded = all.map((fact, index) => ({ ...fact, seq: before.version + index + 1, at }))
    await journal.conversations.append({
      conversation: recorded.reduce(applyFact, before),
      facts: recorded,
      receipt: { key: taskId, digest: '', taskId },
      deliveries: delivery && [{ channel: 'hub', taskId, id: '', target: {}, sentSeq: 0, ...delivery }],
    })
    return { id: taskId, key, contextId, state, from }
  }

  return { home, journal, close, addTask, node: onJournal(journal, home).node }
}

/**
 * Commands on a journal that no runtime has open. The same machine decides them, but it is never told
 * to recover and its effects are dropped, so no task starts, times out or fails on the way.
 */
import { emptyConversation, type Conversation } from '../../machines/conversation.ts'
import { decide, load } from '../../machines/conversation/decide.ts'
import type { Request, Rules } from '../../machines/conversation/events.ts'
import type { ConversationKey } from '../../machines/ids.ts'
import { Refusal, stillOpen, taskNotFound, wrongState } from '../../machines/refusal.ts'
import type { Clock } from '../common/clock.ts'
import type { Journal } from '../journal/journal.ts'
import { newSessionId } from '../runtime/identity.ts'
import type { Core } from './core.ts'

/** They only shape timers and intake, and there is neither. */
const RULES: Rules = { turnTimeoutMs: 0, inputTimeoutMs: 0, idleTtlMs: 0, maxQueuedTasksPerConversation: 0 }

const IDLE = { slotsInUse: 0, slotLimit: 0, openTasks: 0, liveAgents: 0, loadedConversations: 0 }

export function notRunning(): Refusal {
  return new Refusal('unavailable', 'the node is not running. Start it with: dsh-a2a-node start')
}

export function stoppedCore(journal: Journal, clock: Clock): Core {
  const stored = async (key: ConversationKey) =>
    (await journal.conversations.load(key)) ?? emptyConversation(key)

  /** Resolves to whether anything changed. */
  async function apply(before: Conversation, request: Request): Promise<boolean> {
    const { facts, snapshot } = decide(load(before, RULES), { ...request, at: clock.now(), elapsed: 0 })
    if (facts.length === 0) return false
    await assertUnowned(journal, before.key)
    const result = await journal.conversations.append({ conversation: snapshot.context.conversation, facts })
    if (result !== 'stored')
      throw new Refusal('unavailable', 'another node has just changed the conversation: try again')
    return true
  }

  return {
    journal,
    hub: { reconnect() {} },
    status: () => ({ state: 'stopped', ...IDLE }),
    snapshot: () => undefined,
    submit: () => Promise.reject(notRunning()),
    answer: () => Promise.reject(notRunning()),
    follow() {
      throw notRunning()
    },
    importBinding: async (key, binding) => apply(await stored(key), { type: 'import', binding }),

    async cancel({ id: taskId, conversationKey }) {
      await apply(await stored(conversationKey), { type: 'cancel', taskId })
      const task = await journal.tasks.get(taskId)
      if (task?.state === 'canceled') return task
      throw task ? wrongState(task.state) : taskNotFound()
    },

    async reset(key, placement) {
      const conversation = await stored(key)
      // Until it has recovered, the machine takes a conversation with open tasks for idle.
      if (conversation.tasks.length > 0) throw stillOpen()
      const binding = { ...placement, sessionId: newSessionId(clock.now()) }
      await apply(conversation, { type: 'reset', binding })
      return binding
    },
  }
}

/** PostgreSQL has no lock to take. A write behind a replica's back would make it give up the turn that it runs. */
async function assertUnowned({ cluster }: Journal, key: ConversationKey): Promise<void> {
  await cluster?.sweep()
  if ((await cluster?.leasesOn([key]))?.length) {
    throw new Refusal(
      'unavailable',
      'a replica is working on the conversation. Run this command beside a running replica',
    )
  }
}

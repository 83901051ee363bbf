/** The log's line for each task that is accepted, and for each that ends. */
import { totalTokens } from '../../machines/usage.ts'
import { principalOf } from '../../machines/vocabulary.ts'
import { nameOfAgent } from '../common/agents.ts'
import type { Log } from '../common/log.ts'
import type { FactListener } from '../runtime/feed.ts'
import { conversationKey } from '../runtime/identity.ts'

export function auditLog(log: Log): FactListener {
  return (fact, task) => {
    if (!task || (fact.type !== 'taskAccepted' && fact.type !== 'taskEnded')) return
    const { id: taskId, contextId, caller, messageId, alias } = task
    const about = {
      taskId,
      contextId,
      conversation: conversationKey(caller, contextId),
      caller: principalOf(caller),
      tenant: caller.tenant || undefined,
      agent: nameOfAgent(caller.agent),
      messageId,
      callerTaskId: alias,
    }
    if (fact.type === 'taskAccepted') return log.info('a task was accepted', about)
    const { state, failure, by } = fact
    const ending = { tokens: totalTokens(task.usage), by, code: failure?.code, reason: failure?.message }
    log[failure ? 'error' : 'info'](`a task ended as ${state}`, { ...about, ...ending })
  }
}

/**
 * An approval is granted or refused only as its caller decided, unless the agent withdrew it or a drain postponed it.
 */
import { nameOfMessage, replyIn } from '../simulation/events.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

export function approvals(_world: World, model: Model): Checker {
  const replies = new Map<string | undefined, string>()
  const withdrawn = new Set<string>()
  /** The agents whose turn has been told to end. */
  const ending = new Set<number>()
  let hasDrained = false

  return {
    on(event) {
      if (event.type === 'stored' && event.fact.type === 'messageReceived') {
        const task = model.task(event.task!)
        if (task.messages.length === 0) return
        must(task.phase === 'parked', 'only a parked task takes an answer', task.name)
        replies.set(task.request, nameOfMessage(event.fact.message))
      }
      if (event.type === 'drain') hasDrained = true
      if (event.type === 'prompted') ending.delete(event.handle)
      if (event.type === 'stopAsked' || event.type === 'disposing') ending.add(event.handle)
      if (event.type === 'approvalWithdrawn') withdrawn.add(event.request)
      if (event.type !== 'approvalDecided') return
      const reply = replyIn(replies.get(event.request))
      if (event.granted) must(reply === 'yes', 'only a yes grants an approval', event.request)
      else if (event.isPostponed) {
        const isAllowed = hasDrained && event.callSeq === undefined
        must(isAllowed, 'only a drain postpones an approval, and only one that needs its turn', event.request)
      } else {
        const isMoot = withdrawn.has(event.request) || ending.has(event.handle)
        must(isMoot || reply === 'no', 'an open approval is refused only by its caller', event.request)
      }
    },
  }
}

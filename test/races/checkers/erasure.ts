/** An erasure that has begun is finished and leaves nothing. Nothing else is removed, and nothing runs until a reset. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

export const isNotFound = (reason = '') => /^task_?not_?found$/i.test(reason)

export function erasure(world: World, model: Model): Checker {
  const sessions = new Map<string, { conversation: string; isDoomed?: boolean; isRemoved?: boolean }>()
  const sessionsOf = (name: string) =>
    [...sessions.values()].filter(({ conversation }) => conversation === name)
  const [asked, underWay, finished] = [new Set<string>(), new Set<string>(), new Set<string>()]
  /** The tasks of a finished erasure whose removal from the journal has yet to be checked. */
  const unchecked: string[] = []
  const isStored = async (task: string) => {
    const id = world.store.taskIds.get(task)!
    const { tasks } = world.store.truth
    return (await tasks.get(id)) !== undefined || (await tasks.facts(id, 0, 1)).length > 0
  }

  return {
    on(event) {
      if (event.type === 'eraseSent') asked.add(event.conversation)
      if (event.type === 'eraseConfirmed')
        must(finished.has(event.conversation), 'a confirmed erasure is on disk', event.conversation)
      if (event.type === 'opening')
        must(!sessions.get(event.session)?.isRemoved, 'an erased session is never opened', event.conversation)
      if (event.type === 'sessionsRemoved') {
        for (const session of event.sessions.map((id) => sessions.get(id)!)) {
          must(session.isDoomed, 'only the sessions from before an erasure are removed', session.conversation)
          session.isRemoved = true
        }
      }
      if (event.type !== 'stored') return
      const { conversation, fact } = event
      if (fact.type === 'sessionBound' || fact.type === 'taskAccepted')
        must(
          !underWay.has(conversation),
          'a conversation takes nothing while it is being erased',
          conversation,
        )
      if (fact.type === 'sessionBound') sessions.set(fact.binding.sessionId, { conversation })
      if (fact.type === 'workStarted')
        must(!model.erased.has(conversation), 'an erased conversation runs nothing until a reset', event.task)
      if (fact.type === 'erasureBegun') {
        must(asked.has(conversation), 'only the operator erases', conversation)
        underWay.add(conversation)
        for (const session of sessionsOf(conversation)) session.isDoomed = true
      }
      if (fact.type !== 'erased') return
      must(underWay.delete(conversation), 'an erasure is finished once', conversation)
      must(
        sessionsOf(conversation).every(({ isRemoved }) => isRemoved),
        'an erasure removes every session',
        conversation,
      )
      finished.add(conversation)
      for (const task of model.tasks.values())
        if (task.conversation === conversation) unchecked.push(task.name)
    },
    async whenQuiet() {
      for (const task of unchecked.splice(0))
        must(!(await isStored(task)), 'an erasure removes every task', task)
    },
    async whenSettled() {
      must(underWay.size === 0, 'every erasure is finished', [...underWay].join())
      if (finished.size === 0) return
      for (const { name, isErased } of model.tasks.values())
        must(isErased || (await isStored(name)), 'an erasure removes no other task', name)
    },
  }
}

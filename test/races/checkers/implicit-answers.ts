/** A message without a task id is taken as an answer if, and only if, a task is waiting for it when it is stored. */
import { nameOfMessage } from '../simulation/events.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

export function implicitAnswers(_world: World, model: Model): Checker {
  /** For each such message, the task that it refers to, or `any` if its sender waits for the reply. */
  const mayAnswer = new Map<string, string>()
  const stored = new Set<string>()

  return {
    on(event) {
      if (event.type === 'sent' && event.mayAnswer) mayAnswer.set(event.message, event.mayAnswer)
      if (event.type !== 'stored' || event.fact.type !== 'messageReceived') return
      const message = nameOfMessage(event.fact.message)
      if (!mayAnswer.has(message)) return
      must(!stored.has(message), 'a message is an answer or a prompt, and only once', message)
      stored.add(message)
      const [first] = model.queues.get(event.conversation)!
      const isAwaited = first!.phase === 'parked' && ['any', first!.name].includes(mayAnswer.get(message)!)
      const expected = isAwaited ? first!.name : message
      must(event.task === expected, 'a message answers the task that waits for it, and no other', message)
    },
  }
}

/** No message is lost or run twice. This compares the replies to callers with what is stored and what agents get. */
import { isNotFound } from './erasure.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

const REASONS = [
  'unavailable',
  'queueFull',
  'wrongState',
  'staleAnswer',
  'TASK_NOT_CANCELABLE',
  'UNSUPPORTED_OPERATION',
]

export function messages(_world: World, model: Model): Checker {
  const prompted = new Set<string>()
  const acknowledged = new Set<string>()
  /** For each message, how many of its sends still await a reply. */
  const awaited = new Map<string, number>()
  /** The messages that were sent again after they had been acknowledged. */
  const known = new Set<string>()
  const firstSent = new Map<string, number>()
  const lastAccepted = new Map<string, number>()
  // Any one of a repeated message's sends may be the one that is stored, so its order is not checked.
  const arrive = (message: string) => firstSent.set(message, firstSent.has(message) ? NaN : firstSent.size)
  const replied = (message: string) => awaited.set(message, (awaited.get(message) ?? 0) - 1)

  /** An answer that names no task has no task in its own name either. */
  const taskOfMessage = (message: string) =>
    model.tasks.get(/(\w+)(-.*)?$/.exec(message)![1]!) ??
    model.tasks.values().find(({ messages }) => messages.includes(message))

  return {
    on(event) {
      switch (event.type) {
        case 'sent':
          if (acknowledged.has(event.message) && !awaited.get(event.message)) known.add(event.message)
          arrive(event.message)
          // The door retries a message that another answer has overtaken, so its order is not checked either.
          if (event.mayAnswer) firstSent.set(event.message, NaN)
          awaited.set(event.message, (awaited.get(event.message) ?? 0) + 1)
          return
        case 'pushed':
          arrive(event.message)
          return
        case 'stored': {
          const place = firstSent.get(event.task!)!
          if (event.fact.type !== 'taskAccepted' || Number.isNaN(place)) return
          must(
            place > (lastAccepted.get(event.conversation) ?? -1),
            'tasks are queued as they arrive',
            event.task,
          )
          lastAccepted.set(event.conversation, place)
          return
        }
        case 'acknowledged':
          must(
            model.task(event.task).messages.includes(event.message),
            'only what is on disk is acknowledged',
            event.message,
          )
          acknowledged.add(event.message)
          replied(event.message)
          return
        case 'refused':
          if (awaited.has(event.message)) replied(event.message)
          if (isNotFound(event.reason) && taskOfMessage(event.message)?.isErased) return
          must(
            REASONS.includes(event.reason),
            `a refusal has a fitting reason, unlike "${event.reason}"`,
            event.message,
          )
          must(
            event.reason === 'unavailable' || !known.has(event.message),
            'a repeat gets its first task',
            event.message,
          )
          return
        case 'cancelConfirmed':
          return must(
            model.task(event.task).ending === 'canceled',
            'a confirmed cancel is on disk',
            event.task,
          )
        case 'prompted': {
          const task = model.task(event.task)
          must(event.continuation || !prompted.has(event.message), 'no prompt runs twice', event.message)
          must(task.hasWorked, 'the start of work is on disk before the agent may act', event.task)
          must(event.message === task.messages.at(-1), 'the agent gets the latest message', event.task)
          const question = task.request?.includes('question') ? task.request : undefined
          must(event.answers === question, 'an answer comes with its question', event.task)
          prompted.add(event.message)
          return
        }
        case 'node':
          if (event.change === 'crashed') awaited.clear()
          return
        default:
      }
    },
    whenSettled() {
      for (const [message, count] of awaited) must(count <= 0, 'every message gets a reply', message)
    },
  }
}

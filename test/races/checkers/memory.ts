/** A conversation never silently forgets: it keeps its session, and opens it only if no flushed history is missing. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

interface Session {
  id: string
  wasPrompted: boolean
  flushedLength: number
  /** The least length that the session must have: one for each answer or question that a caller has been given. */
  promisedLength: number
}

export function memory(_world: World, model: Model): Checker {
  const sessions = new Map<string, Session>()
  const sessionOf = new Map<number, Session>()
  const resets = new Set<string>()

  return {
    on(event) {
      if (!('conversation' in event)) return
      const { conversation } = event
      const session = sessions.get(conversation)!
      if (event.type === 'resetSent') resets.add(conversation)
      if (event.type === 'opening') {
        must(event.session === session.id, 'only the bound session is opened', conversation)
        must(
          event.historyLength !== null || !session.wasPrompted,
          'a prompted session is never made anew',
          conversation,
        )
        must(
          (event.historyLength ?? 0) >= session.promisedLength,
          'lost history would be noticed',
          conversation,
        )
        must(
          (event.historyLength ?? 0) <= session.flushedLength,
          'whole history is never called lost',
          conversation,
        )
        sessionOf.set(event.handle, session)
      }
      if (event.type === 'prompted') {
        must(sessionOf.get(event.handle) === session, 'a task runs in the bound session', event.task)
        session.wasPrompted = true
      }
      if (event.type === 'flushed' || event.type === 'stepStored') {
        const flushed = sessionOf.get(event.handle)!
        flushed.flushedLength = Math.max(flushed.flushedLength, event.length)
      }
      if (event.type !== 'stored') return
      const { fact } = event
      if (fact.type === 'sessionBound') {
        must(!session || resets.has(conversation), 'only a reset changes a binding', conversation)
        must(!model.queues.get(conversation)?.length, 'no binding changes under an open task', conversation)
        sessions.set(conversation, {
          id: fact.binding.sessionId,
          wasPrompted: false,
          flushedLength: 0,
          promisedLength: 0,
        })
      }
      const isAnswer = fact.type === 'taskEnded' && fact.state === 'completed'
      const isQuestion = fact.type === 'inputRequested' && fact.request.kind === 'question'
      if (isAnswer || isQuestion) session.promisedLength++
    },
  }
}

/** Each task's ending has a cause among the run's events, and a task completes only once its session is flushed. */
import type { Recorded, TaskEnded } from '../../../machines/facts.ts'
import { conversationOf } from '../simulation/events.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model, ModelTask } from './model.ts'

/** The simulated wall clock gains a millisecond with each reading, so times on it are compared with this slack. */
const SLACK_MS = 2000
const SETTLE_TIMEOUT_MS = 30_000
export const DEADLINES_MS = { opening: 60_000, disposing: 30_000 }

interface Seen {
  isMidTurn?: boolean
  /** The agent that was last given the task. */
  handle?: number
  /** A crash, a store fault or a lost agent has interrupted the task's turn. */
  wasCutOff?: boolean
  cancelSent?: boolean
  flushFailed?: boolean
  /** When the task last asked for input, on the wall clock. */
  askedAt?: number
  turn?: { kind: string; answer: string; at: number; flush?: 'flushed' | 'flushFailed' }
  /** How long the task has been first in its queue and not parked, not counting its present phase. */
  activeMs: number
}

export function endings({ settings }: World, model: Model): Checker {
  const seen = new Map<string, Seen>()
  const of = (task: string) => seen.get(task) ?? seen.set(task, { activeMs: 0 }).get(task)!
  const lastTurnOn = new Map<number, Seen['turn']>()
  const session = new Map<string, string>()
  const sessionOf = new Map<number, string>()
  const failedToOpen = new Set<string | undefined>()
  /** By when dsh should have opened or closed each conversation's latest agent. */
  const deadlines = new Map<string, { handle: number; at: number }>()
  let startedAt = 0
  let clockJumped = false

  function isJustified(task: ModelTask, { state, failure, at: stamp }: Recorded<TaskEnded>, at: number) {
    const { turn, cancelSent, wasCutOff, activeMs } = of(task.name)
    const ended = (kind: string) =>
      turn?.kind === kind && turn.flush === 'flushed' && task.answer === turn.answer
    const openFailed = failedToOpen.has(session.get(task.conversation))
    const isFlushOverdue = at - (turn?.at ?? (wasCutOff ? task.since - activeMs : at)) >= SETTLE_TIMEOUT_MS
    switch (`${state} ${failure?.code ?? ''}`.trim()) {
      case 'completed':
        return ended('completed')
      case 'canceled':
        return cancelSent || task.isErased || ended('stopped')
      case 'rejected QUEUE_TIMEOUT':
        return !task.hasWorked && at - Math.max(task.since, startedAt) >= settings.queueTimeoutMs
      case 'failed MODEL_FAILED':
        return ended('failed')
      case 'failed NODE_RESTARTED':
        return wasCutOff || turn?.flush === 'flushFailed'
      case 'failed TURN_TIMEOUT':
        return activeMs + at - task.since >= settings.turnTimeoutMs
      case 'failed INPUT_TIMEOUT':
        if (task.isHeldByChat) return at - task.since >= settings.inputTimeoutMs
        return (
          task.phase === 'parked' &&
          (clockJumped || stamp - of(task.name).askedAt! >= settings.inputTimeoutMs - SLACK_MS)
        )
      case 'failed A2A_HISTORY_UNAVAILABLE':
        if (failure!.message.includes('erased')) return model.erased.has(task.conversation)
        return openFailed || of(task.name).flushFailed || isFlushOverdue
      case 'failed AGENT_UNAVAILABLE':
        return openFailed || at >= (deadlines.get(task.conversation)?.at ?? Infinity)
      default:
        return false
    }
  }

  const cutOff = (conversation?: string) => {
    for (const [name, task] of seen) {
      if (task.isMidTurn && (!conversation || conversation === conversationOf(name))) task.wasCutOff = true
    }
  }
  /**
   * Conversations that lost their agent while a task waited to start. Its `workStarted` may already be on its way to
   * the store, and that turn then counts as interrupted.
   */
  const shaky = new Set<string>()

  return {
    on(event) {
      if (event.type === 'opening' || event.type === 'disposing') {
        const { conversation, handle } = event
        // An agent that a stopped node had asked for may arrive, and be closed, while a later one is still opening.
        if (handle >= (deadlines.get(conversation)?.handle ?? 0))
          deadlines.set(conversation, { handle, at: event.at + DEADLINES_MS[event.type] })
      }
      switch (event.type) {
        case 'node':
          if (event.change === 'started') startedAt = event.at
          return cutOff()
        case 'storeFailed':
          return cutOff()
        case 'clockJumped':
          clockJumped = true
          return
        case 'cancelSent':
          of(event.task).cancelSent = true
          return
        case 'opening':
          sessionOf.set(event.handle, event.session)
          failedToOpen.delete(event.session)
          shaky.delete(event.conversation)
          return
        case 'openFailed':
          if (!event.isTemporary) failedToOpen.add(sessionOf.get(event.handle))
          return
        case 'lost':
          if (model.queues.get(event.conversation)?.[0]?.phase === 'waiting' && !isFlushing(event.handle))
            shaky.add(event.conversation)
          return cutOff(event.conversation)
        case 'prompted':
          of(event.task).handle = event.handle
          return
        case 'turnEnded':
          // A frozen replica's turn can end after its task has gone on elsewhere.
          if (event.handle !== of(event.task).handle) return
          lastTurnOn.set(event.handle, (of(event.task).turn = { ...event }))
          return
        case 'flushed':
        case 'flushFailed': {
          const turn = lastTurnOn.get(event.handle)
          if (turn) turn.flush ??= event.type
          const first = model.queues.get(event.conversation)?.[0]
          if (first?.hasWorked && event.type === 'flushFailed' && !event.isTemporary)
            of(first.name).flushFailed = true
          return
        }
        case 'stored': {
          const { fact, conversation, at } = event
          if (fact.type === 'sessionBound') session.set(conversation, fact.binding.sessionId)
          const task = model.tasks.get(event.task!)
          if (!task) return
          const own = of(task.name)
          if (fact.type === 'taskEnded') {
            must(
              isJustified(task, fact, at),
              `nothing happened to end it as ${fact.state} ${fact.failure?.code ?? ''}`,
              task.name,
            )
          }
          if (fact.type === 'turnInterrupted') {
            must(
              own.wasCutOff || own.turn?.flush === 'flushFailed',
              'nothing happened to interrupt it',
              task.name,
            )
            own.turn = undefined
          }
          if (fact.type === 'workStarted' || fact.type === 'inputRequested') {
            if (task.phase !== 'parked') own.activeMs += at - task.since
            own.isMidTurn = fact.type === 'workStarted' || fact.request.kind === 'approval'
            own.wasCutOff = own.isMidTurn && (own.wasCutOff || shaky.has(conversation))
          }
          if (fact.type === 'taskHeld' && fact.byChat) own.activeMs += at - task.since
          if (fact.type === 'inputRequested') own.askedAt = fact.at
          if (fact.type === 'inputRequested' && fact.request.kind === 'question') {
            must(
              own.turn?.kind === 'asked' && own.turn.flush === 'flushed',
              'a question is on disk in dsh before it is put',
              task.name,
            )
            own.turn = undefined
          }
          return
        }
        default:
      }
    },
  }

  function isFlushing(handle: number) {
    const turn = lastTurnOn.get(handle)
    return turn !== undefined && turn.flush === undefined
  }
}

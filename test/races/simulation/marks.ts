/**
 * A mark is a race that the schedules must produce. A suite in which one never happens proves nothing of it, and fails.
 */
import { conversationOf, nameOfMessage, type Event } from './events.ts'

export const MARKS = [
  'dispose during create',
  'message during eviction',
  'cancel against completion',
  'crash between commit and effect',
  'reconnect mid-drain',
  'report repeated after a lost reply',
  'stream resumed',
  'append with unknown outcome',
  'repair fails',
  'turn paused by a drain',
  'turn gives way to another caller',
  'task starts after its queue timeout',
  'repeat after a restart',
  'question answered after a restart',
  'approval granted',
  'answer without a task id',
  'turn continued',
  'approval granted to a new turn',
  'approval asked again',
  'approval postponed by a drain',
  'turn waits behind the chat',
  'open fails for now',
  'erasure under a turn',
  'erasure finished after a restart',
  'agent misses its deadline',
  'unloading gives up on an agent',
] as const

export type Mark = (typeof MARKS)[number]

/** The races that happened in a run. */
export function marksIn(events: Event[]) {
  const marks = new Set<Mark>()
  const agents = new Map<string, string>()
  const completing = new Set<string>()
  const storedAt = new Map<string, number>()
  const inLineSince = new Map<string, number>()
  /** The queue timeout of each task that has yet to start. */
  const unstarted = new Map<string, number>()
  const reports = new Set<string>()
  let starts = 0
  let isDraining = false
  let hasDrained = false
  let leftUnanswered = false
  const wasBeforeRestart = (what: string) => (storedAt.get(what) ?? starts) < starts

  for (const event of events) {
    const mark = (name: Mark, happened = true) => happened && marks.add(name)
    if (event.type === 'node' && event.change === 'started') starts++
    if (event.type === 'drain') isDraining = event.change === 'began'
    hasDrained ||= isDraining
    if (event.type === 'machine') agents.set(event.conversation, event.agent)
    if (event.type === 'machine') mark('agent misses its deadline', event.agent.startsWith('unresponsive'))
    if (event.type === 'machine' && event.task.endsWith('waitingForSlot'))
      inLineSince.set(event.conversation, event.at)
    else if (event.type === 'machine') inLineSince.delete(event.conversation)
    if (event.type === 'node' || event.type === 'drain') inLineSince.clear()
    if (event.type === 'openFailed') mark('open fails for now', event.isTemporary === true)
    if (event.type === 'opened')
      mark('dispose during create', agents.get(event.conversation) === 'disposingDuringCreate')
    if (event.type === 'turnEnded' && event.kind === 'completed') completing.add(event.task)
    if (event.type === 'cancelSent') mark('cancel against completion', completing.has(event.task))
    if (event.type === 'outcomeLost')
      mark('crash between commit and effect', event.operation.startsWith('append'))
    if (event.type === 'storeFailed')
      mark('append with unknown outcome', event.tookEffect && event.operation.startsWith('append'))
    if (event.type === 'storeFailed') mark('repair fails', event.operation.startsWith('repair'))
    if (event.type === 'acknowledged') mark('repeat after a restart', wasBeforeRestart(event.message))
    if (event.type === 'prompted') mark('question answered after a restart', wasBeforeRestart(event.answers!))
    if (event.type === 'prompted' && event.continuation) {
      mark('turn continued')
      mark('approval granted to a new turn', event.continuation.heldCall?.granted === true)
    }
    if (event.type === 'approvalDecided') mark('approval granted', event.granted)
    if (event.type === 'approvalDecided') mark('approval postponed by a drain', event.isPostponed === true)
    if (event.type === 'chatPassed') mark('turn waits behind the chat')
    if (event.type === 'logged')
      mark('unloading gives up on an agent', event.message.startsWith('stopping without'))
    if (event.type === 'subscribed') mark('stream resumed', event.lastEventId !== undefined)
    if (event.type === 'linkDropped') {
      // The link is lost again while the backlog of an earlier loss is going out.
      mark('reconnect mid-drain', leftUnanswered && event.unanswered > 0)
      leftUnanswered ||= event.unanswered > 0
    }
    if (event.type === 'reported') {
      mark('report repeated after a lost reply', leftUnanswered && reports.has(event.id))
      reports.add(event.id)
    }
    if (event.type !== 'stored') continue
    const { fact, task } = event
    if (fact.type === 'erasureBegun') {
      mark('erasure under a turn', agents.get(event.conversation)?.startsWith('live.inTurn') === true)
      storedAt.set('erasure', starts)
    }
    if (fact.type === 'erased') mark('erasure finished after a restart', wasBeforeRestart('erasure'))
    if (fact.type === 'turnPaused') mark('turn paused by a drain', isDraining)
    if (fact.type === 'turnPaused') mark('turn gives way to another caller', !hasDrained)
    if (fact.type === 'taskAccepted' && fact.queueTimeoutMs) unstarted.set(task!, fact.queueTimeoutMs)
    if (fact.type === 'workStarted') {
      const waitedMs = event.at - (inLineSince.get(event.conversation) ?? Infinity)
      mark('task starts after its queue timeout', waitedMs > (unstarted.get(task!) ?? Infinity))
      unstarted.delete(task!)
    }
    if (fact.type === 'taskEnded') inLineSince.delete(event.conversation)
    if (fact.type === 'taskEnded') completing.delete(task!)
    if (fact.type === 'inputRequested') mark('approval asked again', 'unclearAnswers' in fact.request)
    if (fact.type === 'inputRequested') storedAt.set(fact.request.id, starts)
    if (fact.type !== 'messageReceived') continue
    storedAt.set(nameOfMessage(fact.message), starts)
    mark(
      'answer without a task id',
      /^\w+yes$/.test(fact.message.messageId) && fact.message.messageId !== task,
    )
    mark('message during eviction', agents.get(conversationOf(task!)) === 'evicting')
  }
  return marks
}

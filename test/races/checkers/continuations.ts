/**
 * A continued turn is told exactly which calls ran and which was approved, so no call runs twice and no yes is lost.
 */
import { nameOfMessage, replyIn } from '../simulation/events.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

interface Seen {
  promptId?: string
  /** The stored facts say that the agent is free to run tools. */
  isActing?: boolean
  /** How many turns in a row were interrupted without finishing a step. */
  losses: number
  /** The call that the journal holds for approval, and the caller's reply. */
  approval?: { callSeq?: number; reply?: string }
  background?: string
}

export function continuations(_world: World, model: Model): Checker {
  const seen = new Map<string, Seen>()
  const of = (task: string) => seen.get(task) ?? seen.set(task, { losses: 0 }).get(task)!
  const ran = new Set<number | undefined>()
  /** The agents that have been told to stop. dsh starts no further tool call for those. */
  const stopped = new Set<number>()

  return {
    on(event) {
      if (event.type === 'stopAsked' || event.type === 'disposing' || event.type === 'turnEnded')
        stopped.add(event.handle)
      if (event.type === 'checkpointPassed' || (event.type === 'approvalDecided' && event.granted)) {
        if (!stopped.has(event.handle)) ran.add(event.callSeq)
      }
      if (event.type === 'prompted') {
        stopped.delete(event.handle)
        const { promptId, approval, background } = of(event.task)
        must(event.promptId === promptId, 'a turn knows its prompt by the stored id', event.task)
        if (!event.continuation) return
        const { heldCall, backgroundTool } = event.continuation
        must(!heldCall || !ran.has(heldCall.seq), 'a call that ran is never said to be held back', event.task)
        must(backgroundTool === background, 'work in the background is not forgotten', event.task)
        const isGranted = approval?.callSeq !== undefined && replyIn(approval.reply) === 'yes'
        must(
          (heldCall?.granted ? heldCall.seq : undefined) === (isGranted ? approval.callSeq : undefined),
          'exactly the approved call is granted',
          event.task,
        )
      }
      if (event.type !== 'stored' || !event.task) return
      const { fact, task } = event
      const own = of(task)
      switch (fact.type) {
        case 'workStarted':
          must(own.losses <= 3, 'a task is continued at most three times without progress', task)
          if (fact.promptId === undefined) own.approval = undefined
          else if (fact.promptId !== own.promptId) own.background = undefined
          own.promptId = fact.promptId ?? own.promptId
          own.isActing = true
          return
        case 'turnInterrupted':
          own.losses++
          own.isActing = false
          return
        case 'turnPaused':
          if (fact.callSeq !== undefined) own.approval = undefined
          own.isActing = false
          return
        case 'stepFinished':
          own.losses = 0
          own.approval = undefined
          return
        case 'backgroundChanged':
          own.background = fact.toolName ?? undefined
          return
        case 'inputRequested':
          own.losses = 0
          own.approval = { callSeq: fact.callSeq }
          own.isActing = fact.request.kind === 'approval' && fact.callSeq === undefined
          return
        case 'messageReceived':
          if (own.approval && model.task(task).phase === 'parked')
            own.approval.reply = nameOfMessage(fact.message)
          return
        case 'taskEnded':
          if (fact.failure?.code !== 'NODE_RESTARTED') return
          return must(own.isActing && own.losses === 3, 'only a fourth loss in a row ends a task', task)
        default:
      }
    },
  }
}

/** The actions that ask something of the runtime. Each only describes its effect; none performs it. */
import { assertEvent } from 'xstate'
import { delayAfter, type Backoff } from '../backoff.ts'
import type { OpenTask } from '../conversation.ts'
import { readApproval } from '../input.ts'
import { Refusal, stillOpen, taskNotFound, wrongState } from '../refusal.ts'
import type { ApprovalDecision } from '../turn.ts'
import type { Binding } from '../vocabulary.ts'
import type { Args, Timeout } from './events.ts'
import { currentTask, workedMs } from './guards.ts'
import type { Timer } from './resources.ts'

/** How long a turn may take to stop and flush before its agent is disposed regardless. */
const SETTLE_TIMEOUT_MS = 30_000
/** How long dsh may take to open an agent, and to close one, before the conversation's tasks fail. */
const OPEN_TIMEOUT_MS = 60_000
const CLOSE_TIMEOUT_MS = 30_000
/** How long streams, webhooks and the hub have to pass a task's end on, before an erasure removes it. */
const ERASURE_GRACE_MS = 1000
const TURN_CLOCK_TICKS = 20
/** Keeps a queue timeout of 0 from spinning while the task is owed a slot. */
const SHORTEST_QUEUE_RESTART_MS = 250
const RETRY: Backoff = { firstMs: 250, longestMs: 5000 }

export type Effect =
  | { readonly type: 'refuse'; readonly refusal: Refusal }
  | { readonly type: 'setTimer'; readonly timer: Timer; readonly ms: number; readonly timeout: Timeout }
  | { readonly type: 'clearTimer'; readonly timer: Timer }
  /** With `hasRun`, the task goes ahead of its caller's tasks that have never had a slot. */
  | { readonly type: 'requestSlot'; readonly task: OpenTask; readonly hasRun: boolean }
  | { readonly type: 'releaseSlot' }
  | {
      readonly type: 'openAgent'
      readonly task: OpenTask
      readonly binding: Binding
      readonly historyLength: number | null
    }
  | { readonly type: 'runTurn'; readonly task: OpenTask }
  | { readonly type: 'decideApproval'; readonly decision: ApprovalDecision }
  /** Lets the agent go on from each of its waits up to `lastWaitId`. */
  | { readonly type: 'continueTurn'; readonly lastWaitId: number }
  | { readonly type: 'stopTurn' }
  | { readonly type: 'flushSession' }
  | { readonly type: 'disposeAgent' }
  | { readonly type: 'abandonAgent' }
  /** Removes all that the conversation has stored up to this version. */
  | { readonly type: 'removeContent'; readonly version: number }

export type EffectOf<Type extends Effect['type']> = Extract<Effect, { type: Type }>

const setTimer = (timer: Timer, timeout: Timeout, ms: number): Effect => ({
  type: 'setTimer',
  timer,
  timeout,
  ms,
})
const refuse = (refusal: Refusal): Effect => ({ type: 'refuse', refusal })
const clamp = (ms: number, most: number) => Math.min(Math.max(ms, 0), most)

/** Whether the current task has had a slot before. Such a task never times out in the queue. */
function hasRun({ context }: Args): boolean {
  const task = currentTask(context)
  return task.turnOpen || task.request !== undefined || context.failedOpens > 0
}

function whyNotAnswerable({ context, event }: Args): Refusal {
  const task = context.conversation.tasks.find(({ id }) => event.type === 'answer' && id === event.taskId)
  if (!task) return taskNotFound()
  if (task.parkedAt !== undefined)
    return new Refusal('staleAnswer', 'the answer names a question that is not open')
  return wrongState(task.turnOpen ? 'working' : 'submitted')
}

export const effects = {
  refuseFullQueue: ({ context }) => {
    const limit = context.rules.maxQueuedTasksPerConversation
    return refuse(new Refusal('queueFull', `the conversation already has ${limit} open tasks, its limit`))
  },
  refuseAnswer: (args) => refuse(whyNotAnswerable(args)),
  refuseReset: () => refuse(stillOpen()),
  refuseWhileLoading: () =>
    refuse(new Refusal('unavailable', 'the conversation is not running yet: try again')),
  refuseWhileErasing: () => refuse(new Refusal('unavailable', 'the conversation is being erased')),
  refuseErasure: () => refuse(new Refusal('wrongState', 'the conversation is not as it was last seen')),
  refuseWhileSuspended: () =>
    refuse(new Refusal('unavailable', 'the conversation is being unloaded: try again')),

  startQueueClock: (args) => {
    const { queueTimeoutMs } = currentTask(args.context)
    if (hasRun(args) || queueTimeoutMs === null) return { type: 'clearTimer', timer: 'task' }
    return setTimer('task', 'queueTimedOut', queueTimeoutMs)
  },
  restartQueueClock: ({ context }) =>
    setTimer(
      'task',
      'queueTimedOut',
      Math.max(currentTask(context).queueTimeoutMs ?? 0, SHORTEST_QUEUE_RESTART_MS),
    ),
  startRetryClock: ({ context }) => setTimer('task', 'retryDue', delayAfter(context.failedOpens, RETRY)),
  startTurnClock: (args) => {
    const { turnTimeoutMs, turnClockTicks = TURN_CLOCK_TICKS } = args.context.rules
    const leftMs = Math.max(turnTimeoutMs - workedMs(args), 0)
    const tickMs = Math.ceil(turnTimeoutMs / turnClockTicks)
    return leftMs > tickMs
      ? setTimer('task', 'turnClockTicked', tickMs)
      : setTimer('task', 'turnTimedOut', leftMs)
  },
  startInputClock: ({ context, event }) => {
    const { inputTimeoutMs } = context.rules
    const waitedMs = event.at - (currentTask(context).parkedAt ?? event.at)
    return setTimer('task', 'inputTimedOut', clamp(inputTimeoutMs - waitedMs, inputTimeoutMs))
  },
  startChatClock: ({ context }) => setTimer('task', 'inputTimedOut', context.rules.inputTimeoutMs),
  startGraceClock: () => setTimer('task', 'graceEnded', ERASURE_GRACE_MS),
  stopTaskClock: () => ({ type: 'clearTimer', timer: 'task' }),
  startIdleClock: ({ context }) => setTimer('agent', 'evict', context.rules.idleTtlMs),
  startSettleClock: () => setTimer('agent', 'settleTimedOut', SETTLE_TIMEOUT_MS),
  startOpenClock: () => setTimer('agent', 'openTimedOut', OPEN_TIMEOUT_MS),
  startCloseClock: () => setTimer('agent', 'closeTimedOut', CLOSE_TIMEOUT_MS),
  stopAgentClock: () => ({ type: 'clearTimer', timer: 'agent' }),

  requestSlot: (args) => ({ type: 'requestSlot', task: currentTask(args.context), hasRun: hasRun(args) }),
  releaseSlot: () => ({ type: 'releaseSlot' }),

  openAgent: ({ context }) => {
    const { binding, historyLength } = context.conversation
    if (!binding) throw new Error('a conversation with a task has no binding')
    return { type: 'openAgent', task: currentTask(context), binding, historyLength }
  },
  runTurn: ({ context }) => ({ type: 'runTurn', task: currentTask(context) }),
  decideApproval: ({ event }) => {
    assertEvent(event, 'answer')
    const answer = readApproval(event.message)
    const decision =
      answer.kind === 'no' ? { granted: false, words: answer.words } : { granted: answer.kind === 'yes' }
    return { type: 'decideApproval', decision }
  },
  postponeApproval: () => ({ type: 'decideApproval', decision: { granted: false, isPostponed: true } }),
  continueTurn: ({ context }) => ({ type: 'continueTurn', lastWaitId: context.turn?.lastWaitId ?? 0 }),
  stopTurn: () => ({ type: 'stopTurn' }),
  flushSession: () => ({ type: 'flushSession' }),
  disposeAgent: () => ({ type: 'disposeAgent' }),
  abandonAgent: () => ({ type: 'abandonAgent' }),
  removeContent: ({ context }) => ({ type: 'removeContent', version: context.conversation.version }),
} satisfies Record<string, (args: Args) => Effect>

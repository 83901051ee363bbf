/** The questions that the conversation machine asks. */
import { stateIn } from 'xstate'
import { isBeingErased, type OpenTask } from '../conversation.ts'
import { HISTORY_UNAVAILABLE, MAX_CONTINUATIONS } from '../failures.ts'
import { readApproval } from '../input.ts'
import { isUnknown } from '../vocabulary.ts'
import type { Context, Args } from './events.ts'

/** How often opening an agent is retried. At the longest back-off, that takes about ten minutes. */
const MAX_FAILED_OPENS = 120

/** The task at the head of the queue. Only for states in which the queue cannot be empty. */
export function currentTask({ conversation }: Context): OpenTask {
  const [task] = conversation.tasks
  if (!task) throw new Error('the machine needs a current task, but the queue is empty')
  return task
}

/** How much of the turn timeout the current task has used. */
export function workedMs({ context, event }: Args): number {
  const { turnClockZero } = context
  return turnClockZero === undefined
    ? currentTask(context).workedMs
    : Math.round(event.elapsed - turnClockZero)
}

const head = ({ context }: Args) => context.conversation.tasks[0]
const hasTask = (args: Args) => head(args) !== undefined
const namesHead = (args: Args) => 'taskId' in args.event && args.event.taskId === head(args)?.id
export const turnIsCurrent = (args: Args) =>
  head(args)?.turnOpen === true && args.context.turn?.taskId === head(args)?.id
const wasInterrupted = ({ event }: Args) =>
  event.type === 'turnEnded' && event.end.outcome.kind === 'interrupted'

/** A task that waits for input cannot run, and neither can the tasks behind it. */
function hasRunnableWork(args: Args): boolean {
  const task = head(args)
  return task !== undefined && task.parkedAt === undefined
}

const agentHasSettled = ({ context }: Args) => context.turn === undefined

const openPeerCalls = ({ context }: Args) => context.turn?.openPeerCalls ?? 0

const isActing = (args: Args) => head(args)?.isActing === true
const isParked = (args: Args) => head(args)?.parkedAt !== undefined
const turnIsParked = (args: Args) =>
  turnIsCurrent(args) && isParked(args) && !isActing(args) && openPeerCalls(args) === 0
const currentTurnWasInterrupted = (args: Args) =>
  turnIsCurrent(args) && isActing(args) && wasInterrupted(args)

/** A task from journal format 1 cannot continue: its prompt has no id, so its work cannot be found in the session. */
function canContinue(args: Args): boolean {
  const task = head(args)
  return task?.promptId !== undefined && task.interruptions < MAX_CONTINUATIONS
}

const flushFailureMayPass = (args: Args) =>
  args.event.type === 'flushFailed' && args.event.isTemporary && turnIsCurrent(args)

function answersOpenRequest(args: Args): boolean {
  const requestId = args.event.type === 'answer' ? args.event.requestId : undefined
  return namesHead(args) && (requestId === undefined || requestId === head(args)?.request?.id)
}

export const guards = {
  hasTask,
  hasNoTask: (args: Args) => !hasTask(args),
  hasRunnableWork,
  hasNoRunnableWork: (args: Args) => !hasRunnableWork(args),
  wasActing: isActing,
  canContinue: (args: Args) => isActing(args) && canContinue(args),
  awaitsApproval: (args: Args) => isParked(args) && head(args)?.request?.kind === 'approval',
  awaitsAnswer: isParked,
  taskIsHeldBack: (args: Args) => !isActing(args),
  queueIsFull: ({ context }: Args) =>
    context.conversation.tasks.length >= context.rules.maxQueuedTasksPerConversation,
  wasNeverPrompted: ({ context }: Args) => context.conversation.historyLength === null,
  /** An import never replaces a binding, except one that an earlier import could not read and marked as unknown. */
  importAddsBinding({ context: { conversation }, event }: Args) {
    if (!conversation.binding) return true
    if (conversation.erasure) return false
    return isUnknown(conversation.binding) && event.type === 'import' && !isUnknown(event.binding)
  },

  isBeingErased: ({ context }: Args) => isBeingErased(context.conversation),
  wasErased: ({ context }: Args) => context.conversation.erasure !== undefined,
  mayErase: ({ context: { conversation }, event }: Args) =>
    event.type === 'erase' &&
    conversation.version > 0 &&
    conversation.version === (event.ifVersion ?? conversation.version),

  namesCurrentTask: namesHead,
  answersOpenRequest,
  answerIsUnclear: (args: Args) =>
    args.event.type === 'answer' &&
    answersOpenRequest(args) &&
    readApproval(args.event.message).kind === 'unclear',

  slotIsWanted: ({ event }: Args) =>
    event.type === 'slotWanted' || (event.type === 'checkpoint' && event.isSlotWanted),
  wasOwedSlot: ({ event }: Args) => event.type === 'queueTimedOut' && event.wasOwedSlot,

  turnIsCurrent,
  currentTurnAsked: (args: Args) => turnIsCurrent(args) && args.context.turn?.end?.outcome.kind === 'asked',
  turnWaitsOnPeer: (args: Args) => turnIsCurrent(args) && openPeerCalls(args) > 0,
  turnWaitsForChat: (args: Args) => turnIsCurrent(args) && args.context.turn?.chatWait !== undefined,
  /** Other work is half done beside the call that needs approval, so only this turn can run that call. */
  approvalNeedsItsTurn: ({ event }: Args) =>
    event.type === 'approvalRequested' && event.callSeq === undefined,
  isLastPeerCall: (args: Args) => openPeerCalls(args) === 1,
  mayRetryOpen: ({ context, event }: Args) =>
    event.type === 'agentUnavailable' && event.isTemporary && context.failedOpens < MAX_FAILED_OPENS,
  wasInterrupted,
  currentTurnWasInterrupted,
  interruptedTurnCanContinue: (args: Args) => currentTurnWasInterrupted(args) && canContinue(args),
  flushFailureMayPass,
  flushFailedForNow: (args: Args) => flushFailureMayPass(args) && canContinue(args),
  turnIsParked,
  turnIsNotParked: (args: Args) => !turnIsParked(args),
  turnOnlyWaitsOnPeers: ({ context }: Args) => context.turn?.onlyWaitsOnPeers === true,
  historyIsAtFault: ({ event }: Args) =>
    event.type === 'agentUnavailable' && event.failure.code === HISTORY_UNAVAILABLE,
  agentWasLost: ({ context }: Args) => context.turn?.agentIsLost === true,
  agentHasSettled,
  canDequeue: (args: Args) => agentHasSettled(args) && hasTask(args),
}

/** The guards by which one region of the machine looks at the state of another. */
export const regionGuards = {
  isPaused: stateIn({ mode: 'paused' }),
  taskNeedsAgent: stateIn({ task: { submitted: 'waitingForAgent' } }),
  taskAwaitsSlot: stateIn({ task: { working: 'reclaimingSlot' } }),
  taskIsWorking: stateIn({ task: 'working' }),
  taskHasEnded: stateIn({ task: 'terminal' }),
  taskIsSuspended: stateIn({ task: 'suspended' }),
  taskIsErasing: stateIn({ task: 'erasing' }),
  agentIsCold: stateIn({ agent: 'cold' }),
  historyIsUnavailable: stateIn({ agent: 'historyUnavailable' }),
  agentIsOpening: stateIn({ agent: 'opening' }),
  agentNeverOpened: stateIn({ agent: { unresponsive: 'opening' } }),
  agentNeverClosed: stateIn({ agent: { unresponsive: 'closing' } }),
  agentIsReady: stateIn({ agent: { live: 'ready' } }),
}

/** The questions that the conversation machine asks. */
import { stateIn } from 'xstate'
import { isBeingErased, type OpenTask } from '../conversation.ts'
import { HISTORY_UNAVAILABLE, MAX_CONTINUATIONS } from '../failures.ts'
import { readApproval } from '../input.ts'
import { isUnknown } from '../vocabulary.ts'
import type { Context, Step } from './events.ts'

/** How often opening an agent is retried. At the longest back-off, that takes about ten minutes. */
const MAX_FAILED_OPENS = 120

/** The task at the head of the queue. Only for states in which the queue cannot be empty. */
export function currentTask({ conversation }: Context): OpenTask {
  const [task] = conversation.tasks
  if (!task) throw new Error('the machine needs a current task, but the queue is empty')
  return task
}

/** How much of the turn timeout the current task has used. */
export function workedMs({ context, event }: Step): number {
  const { turnClockZero } = context
  return turnClockZero === undefined
    ? currentTask(context).workedMs
    : Math.round(event.elapsed - turnClockZero)
}

const head = ({ context }: Step) => context.conversation.tasks[0]
const hasTask = (step: Step) => head(step) !== undefined
const namesHead = (step: Step) => 'taskId' in step.event && step.event.taskId === head(step)?.id
export const turnIsCurrent = (step: Step) =>
  head(step)?.turnOpen === true && step.context.turn?.taskId === head(step)?.id
const wasInterrupted = ({ event }: Step) =>
  event.type === 'turnEnded' && event.end.outcome.kind === 'interrupted'

/** A task that waits for input cannot run, and neither can the tasks behind it. */
function hasRunnableWork(step: Step): boolean {
  const task = head(step)
  return task !== undefined && task.parkedAt === undefined
}

const agentHasSettled = ({ context }: Step) => context.turn === undefined

const openPeerCalls = ({ context }: Step) => context.turn?.openPeerCalls ?? 0

const isActing = (step: Step) => head(step)?.isActing === true
const isParked = (step: Step) => head(step)?.parkedAt !== undefined
const turnIsParked = (step: Step) =>
  turnIsCurrent(step) && isParked(step) && !isActing(step) && openPeerCalls(step) === 0
const currentTurnWasInterrupted = (step: Step) =>
  turnIsCurrent(step) && isActing(step) && wasInterrupted(step)

/** A task from journal format 1 cannot continue: its prompt has no id, so its work cannot be found in the session. */
function canContinue(step: Step): boolean {
  const task = head(step)
  return task?.promptId !== undefined && task.interruptions < MAX_CONTINUATIONS
}

const flushFailureMayPass = (step: Step) =>
  step.event.type === 'flushFailed' && step.event.isTemporary && turnIsCurrent(step)

function answersOpenRequest(step: Step): boolean {
  const requestId = step.event.type === 'answer' ? step.event.requestId : undefined
  return namesHead(step) && (requestId === undefined || requestId === head(step)?.request?.id)
}

export const guards = {
  hasTask,
  hasNoTask: (step: Step) => !hasTask(step),
  hasRunnableWork,
  hasNoRunnableWork: (step: Step) => !hasRunnableWork(step),
  wasActing: isActing,
  canContinue: (step: Step) => isActing(step) && canContinue(step),
  awaitsApproval: (step: Step) => isParked(step) && head(step)?.request?.kind === 'approval',
  awaitsAnswer: isParked,
  taskIsHeldBack: (step: Step) => !isActing(step),
  queueIsFull: ({ context }: Step) =>
    context.conversation.tasks.length >= context.rules.maxQueuedTasksPerConversation,
  wasNeverPrompted: ({ context }: Step) => context.conversation.historyLength === null,
  /** An import never replaces a binding, except one that an earlier import could not read and marked as unknown. */
  importAddsBinding({ context: { conversation }, event }: Step) {
    if (!conversation.binding) return true
    if (conversation.erasure) return false
    return isUnknown(conversation.binding) && event.type === 'import' && !isUnknown(event.binding)
  },

  isBeingErased: ({ context }: Step) => isBeingErased(context.conversation),
  wasErased: ({ context }: Step) => context.conversation.erasure !== undefined,
  mayErase: ({ context: { conversation }, event }: Step) =>
    event.type === 'erase' &&
    conversation.version > 0 &&
    conversation.version === (event.ifVersion ?? conversation.version),

  namesCurrentTask: namesHead,
  answersOpenRequest,
  answerIsUnclear: (step: Step) =>
    step.event.type === 'answer' &&
    answersOpenRequest(step) &&
    readApproval(step.event.message).kind === 'unclear',

  slotIsWanted: ({ event }: Step) =>
    event.type === 'slotWanted' || (event.type === 'checkpoint' && event.isSlotWanted),
  wasOwedSlot: ({ event }: Step) => event.type === 'queueTimedOut' && event.wasOwedSlot,

  turnIsCurrent,
  currentTurnAsked: (step: Step) => turnIsCurrent(step) && step.context.turn?.end?.outcome.kind === 'asked',
  turnWaitsOnPeer: (step: Step) => turnIsCurrent(step) && openPeerCalls(step) > 0,
  turnWaitsForChat: (step: Step) => turnIsCurrent(step) && step.context.turn?.chatWait !== undefined,
  /** Other work is half done beside the call that needs approval, so only this turn can run that call. */
  approvalNeedsItsTurn: ({ event }: Step) =>
    event.type === 'approvalRequested' && event.callSeq === undefined,
  isLastPeerCall: (step: Step) => openPeerCalls(step) === 1,
  mayRetryOpen: ({ context, event }: Step) =>
    event.type === 'agentUnavailable' && event.isTemporary && context.failedOpens < MAX_FAILED_OPENS,
  wasInterrupted,
  currentTurnWasInterrupted,
  interruptedTurnCanContinue: (step: Step) => currentTurnWasInterrupted(step) && canContinue(step),
  flushFailureMayPass,
  flushFailedForNow: (step: Step) => flushFailureMayPass(step) && canContinue(step),
  turnIsParked,
  turnIsNotParked: (step: Step) => !turnIsParked(step),
  turnOnlyWaitsOnPeers: ({ context }: Step) => context.turn?.onlyWaitsOnPeers === true,
  historyIsAtFault: ({ event }: Step) =>
    event.type === 'agentUnavailable' && event.failure.code === HISTORY_UNAVAILABLE,
  agentWasLost: ({ context }: Step) => context.turn?.agentIsLost === true,
  agentHasSettled,
  canDequeue: (step: Step) => agentHasSettled(step) && hasTask(step),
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

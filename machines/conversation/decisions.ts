/** The actions that change what the machine knows. Most do so by recording facts. */
import { assertEvent } from 'xstate'
import { applyFact, isBeingErased } from '../conversation.ts'
import type { Fact, Recorded, TaskEnded } from '../facts.ts'
import {
  AGENT_NEVER_CLOSED,
  AGENT_NEVER_OPENED,
  CHAT_TIMEOUT,
  ERASED,
  historyUnavailable,
  INPUT_TIMEOUT,
  NO_PROGRESS,
  NODE_RESTARTED,
  QUEUE_TIMEOUT,
  TURN_TIMEOUT,
} from '../failures.ts'
import { readApproval } from '../input.ts'
import type { TurnOutcome } from '../turn.ts'
import type { InputRequest } from '../vocabulary.ts'
import type { Context, HeldTurn, Args } from './events.ts'
import { currentTask, turnIsCurrent, workedMs } from './guards.ts'

type Decide = (args: Args) => Partial<Context>

function record(decide: (args: Args) => readonly Fact[]): Decide {
  return (args) => {
    let { conversation } = args.context
    const unsaved = [...args.context.unsaved]
    for (const fact of decide(args)) {
      const recorded: Recorded = { seq: conversation.version + 1, at: args.event.at, ...fact }
      conversation = applyFact(conversation, recorded)
      unsaved.push(recorded)
    }
    return { conversation, unsaved }
  }
}

type Ending = Omit<TaskEnded, 'type' | 'taskId'>

/** The facts that end the current task, and that release the queued tasks which its question was holding up. */
function end(context: Context, ending: Ending): Fact[] {
  const { id } = currentTask(context)
  const released = context.conversation.tasks.filter((task) => task.heldByTaskId === id)
  return [
    { type: 'taskEnded', taskId: id, ...ending },
    ...released.map((task): Fact => ({ type: 'taskHeld', taskId: task.id, byTaskId: null })),
  ]
}

const endAs = (ending: Ending) => record(({ context }) => end(context, ending))

/** The facts that park the current task on a request for input, and that mark the tasks behind it as held up by it. */
function park(args: Args, request: InputRequest, callSeq?: number): Fact[] {
  const { context } = args
  const { id } = currentTask(context)
  const held = context.conversation.tasks.filter((task) => task.id !== id && task.heldByTaskId !== id)
  return [
    { type: 'inputRequested', taskId: id, request, workedMs: workedMs(args), callSeq },
    ...held.map((task): Fact => ({ type: 'taskHeld', taskId: task.id, byTaskId: id })),
  ]
}

function concludeTurn(args: Args, outcome: TurnOutcome): Fact[] {
  switch (outcome.kind) {
    case 'asked':
      return park(args, outcome.request)
    case 'completed':
      return end(args.context, { state: 'completed' })
    case 'stopped':
      return end(args.context, { state: 'canceled' })
    case 'failed':
      return end(args.context, { state: 'failed', failure: outcome.failure })
    case 'interrupted':
      return end(args.context, { state: 'failed', failure: NODE_RESTARTED })
  }
}

const timeOf = (args: Args) => ({ taskId: currentTask(args.context).id, workedMs: workedMs(args) })

function changeTurn(change: (turn: HeldTurn, args: Args) => Partial<HeldTurn>): Decide {
  return (args) => {
    const { turn } = args.context
    return { turn: turn && { ...turn, ...change(turn, args) } }
  }
}

export const decisions = {
  enqueue: record(({ context, event }) => {
    assertEvent(event, 'submit')
    const { binding, tasks } = context.conversation
    const { taskId } = event.task
    const facts: Fact[] = binding
      ? []
      : [{ type: 'sessionBound', binding: event.binding, cause: 'firstTask' }]
    facts.push(
      { type: 'taskAccepted', ...event.task },
      { type: 'messageReceived', taskId, message: event.message },
    )
    if (tasks[0]?.parkedAt !== undefined) facts.push({ type: 'taskHeld', taskId, byTaskId: tasks[0].id })
    return facts
  }),

  bind: record(({ context, event }) => {
    assertEvent(event, ['import', 'reset'])
    // A replica sends a reset again if the owner died before it replied.
    if (event.binding.sessionId === context.conversation.binding?.sessionId) return []
    const by = event.type === 'reset' ? event.by : undefined
    return [{ type: 'sessionBound', binding: event.binding, cause: event.type, by }]
  }),

  beginErasure: record(({ context: { conversation }, event }) => {
    assertEvent(event, 'erase')
    if (isBeingErased(conversation)) return []
    const { by } = event
    return [
      { type: 'erasureBegun', by },
      ...conversation.tasks.map(({ id }): Fact => ({ type: 'taskEnded', taskId: id, state: 'canceled', by })),
    ]
  }),
  finishErasure: record(() => [{ type: 'erased' }]),

  countFailedOpen: ({ context }) => ({ failedOpens: context.failedOpens + 1 }),
  forgetFailedOpens: () => ({ failedOpens: 0 }),

  resumeTurnClock: ({ context, event }) => ({ turnClockZero: event.elapsed - currentTask(context).workedMs }),
  haltTurnClock: () => ({ turnClockZero: undefined }),
  startWork: record((args) => {
    const { id: taskId, turnOpen, promptId } = currentTask(args.context)
    if (turnIsCurrent(args)) return [{ type: 'workStarted', taskId }]
    const newPromptId = `${taskId}-${args.context.conversation.version + 1}`
    return [{ type: 'workStarted', taskId, promptId: turnOpen ? promptId : newPromptId }]
  }),
  saveTimeWorked: record((args) => [{ type: 'timeWorked', ...timeOf(args) }]),
  saveStep: record((args) => {
    assertEvent(args.event, 'stepFinished')
    const time = timeOf(args)
    return [
      { type: 'historySaved', taskId: time.taskId, length: args.event.historyLength },
      { type: 'stepFinished', ...time },
    ]
  }),
  saveUsage: record(({ event }) => {
    assertEvent(event, 'usageSpent')
    return [{ type: 'usageRecorded', taskId: event.taskId, caller: event.caller, usage: event.usage }]
  }),
  savePause: record((args) => {
    const callSeq = args.event.type === 'checkpoint' ? args.event.callSeq : undefined
    return [{ type: 'turnPaused', ...timeOf(args), callSeq }]
  }),
  /** An approval that is still open belongs to the interrupted turn, so it is withdrawn. */
  saveInterruption: record((args) => {
    const { id: taskId, parkedAt } = currentTask(args.context)
    const interrupted: Fact = { type: 'turnInterrupted', ...timeOf(args) }
    return parkedAt === undefined ? [interrupted] : [interrupted, { type: 'inputResolved', taskId }]
  }),
  noteTurn: ({ context }) => ({
    turn: { taskId: currentTask(context).id, openPeerCalls: 0, onlyWaitsOnPeers: false, lastWaitId: 0 },
  }),
  noteWait: changeTurn((_turn, { event }) => {
    assertEvent(event, ['approvalRequested', 'checkpoint', 'slotWanted', 'chatWaitEnded'])
    return { lastWaitId: event.waitId, onlyWaitsOnPeers: false }
  }),
  notePeerCall: changeTurn((turn, { event }) => {
    assertEvent(event, 'peerCalled')
    return { openPeerCalls: turn.openPeerCalls + 1, onlyWaitsOnPeers: event.isQuiet }
  }),
  notePeerAnswer: changeTurn((turn, { event }) => {
    assertEvent(event, 'peerAnswered')
    return { openPeerCalls: turn.openPeerCalls - 1, lastWaitId: event.waitId }
  }),
  noteChatWait: changeTurn((_turn, { event }) => {
    assertEvent(event, 'chatWaitBegan')
    return { chatWait: { isQuiet: event.isQuiet } }
  }),
  forgetChatWait: changeTurn(() => ({ chatWait: undefined })),
  beginChatHold: record((args) => {
    const time = timeOf(args)
    return [
      { type: args.context.turn?.chatWait?.isQuiet ? 'turnPaused' : 'timeWorked', ...time },
      { type: 'taskHeld', taskId: time.taskId, byTaskId: null, byChat: true },
    ]
  }),
  endChatHold: record(({ context }) => [
    { type: 'taskHeld', taskId: currentTask(context).id, byTaskId: null },
  ]),

  storeOutput: record(({ context, event }) => {
    assertEvent(event, 'output')
    return [{ ...event.output, taskId: currentTask(context).id }]
  }),

  parkForApproval: record((args) => {
    assertEvent(args.event, 'approvalRequested')
    return park(args, args.event.request, args.event.callSeq)
  }),
  askAgain: record((args) => {
    const { request, heldCall } = currentTask(args.context)
    if (request?.kind !== 'approval') throw new Error('only an approval is asked again')
    return park(args, { ...request, unclearAnswers: (request.unclearAnswers ?? 0) + 1 }, heldCall?.seq)
  }),
  resolveApproval: record(({ context, event }) => {
    assertEvent(event, 'answer')
    const granted = readApproval(event.message).kind === 'yes'
    return [{ type: 'inputResolved', taskId: currentTask(context).id, granted, by: event.by }]
  }),

  storeAnswer: record(({ event }) => {
    assertEvent(event, 'answer')
    return [{ type: 'messageReceived', taskId: event.taskId, message: event.message, by: event.by }]
  }),
  resolveInput: record(({ context }) => [{ type: 'inputResolved', taskId: currentTask(context).id }]),

  noteTurnEnd: changeTurn((_turn, { event }) => {
    assertEvent(event, 'turnEnded')
    return { end: event.end }
  }),
  noteAgentLost: changeTurn(() => ({ agentIsLost: true })),
  forgetTurn: () => ({ turn: undefined }),

  saveHistoryLength: record(({ context: { turn }, event }) => {
    assertEvent(event, 'flushed')
    return turn ? [{ type: 'historySaved', taskId: turn.taskId, length: event.length }] : []
  }),

  concludeTurn: record((args) => {
    const { turn } = args.context
    if (!turn?.end) throw new Error('the session was flushed before its turn ended')
    return [{ ...turn.end.closingText, taskId: turn.taskId }, ...concludeTurn(args, turn.end.outcome)]
  }),

  cancelTask: record(({ context, event }) => {
    assertEvent(event, 'cancel')
    return end(context, { state: 'canceled', by: event.by })
  }),
  cancelQueuedTask: record(({ context, event }) => {
    assertEvent(event, 'cancel')
    const isQueued = context.conversation.tasks.some((task) => task.id === event.taskId)
    return isQueued ? [{ type: 'taskEnded', taskId: event.taskId, state: 'canceled', by: event.by }] : []
  }),

  rejectUnstarted: endAs({ state: 'rejected', failure: QUEUE_TIMEOUT }),
  failOverdueTurn: endAs({ state: 'failed', failure: TURN_TIMEOUT }),
  failUnanswered: endAs({ state: 'failed', failure: INPUT_TIMEOUT }),
  failBehindChat: endAs({ state: 'failed', failure: CHAT_TIMEOUT }),
  failInterrupted: record(({ context }) =>
    end(context, { state: 'failed', failure: currentTask(context).promptId ? NO_PROGRESS : NODE_RESTARTED }),
  ),
  failUnflushed: endAs({ state: 'failed', failure: historyUnavailable('the session could not be saved') }),
  failErased: endAs({ state: 'failed', failure: ERASED }),
  failNeverOpened: endAs({ state: 'failed', failure: AGENT_NEVER_OPENED }),
  failNeverClosed: endAs({ state: 'failed', failure: AGENT_NEVER_CLOSED }),
  failWithoutAgent: record(({ context, event }) => {
    assertEvent(event, 'agentUnavailable')
    return end(context, { state: 'failed', failure: event.failure })
  }),
} satisfies Record<string, Decide>

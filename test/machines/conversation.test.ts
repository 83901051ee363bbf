/** Every state that a conversation of up to two open tasks can reach, and every event that can come there. */
import { isDeepStrictEqual } from 'node:util'
import { expect, test } from 'vitest'
import { transition } from 'xstate'
import { applyFact, emptyConversation, isBeingErased } from '../../machines/conversation.ts'
import { decide, isAtRest, isQuiescent, load } from '../../machines/conversation/decide.ts'
import { effects as describe } from '../../machines/conversation/effects.ts'
import { conversationMachine } from '../../machines/conversation/machine.ts'
import { canonical } from '../../machines/conversation/routes.ts'
import { AGENT_UNAVAILABLE, historyUnavailable } from '../../machines/failures.ts'
import { UNKNOWN_BINDING } from '../../machines/vocabulary.ts'
import { explorerOf } from './explore.ts'
import { binding, caller, message, OUTCOMES, text } from './samples.ts'

const rules = { turnTimeoutMs: 9, inputTimeoutMs: 8, idleTtlMs: 7, maxQueuedTasksPerConversation: 2 }

const approval = { kind: 'approval', id: 'approval', toolName: 'bash' }
const maybe = { ...message, parts: [{ text: 'maybe' }] }

/** What the runtime can report once an effect is under way, by the state that asked for the effect. */
const REPORTS: [state: object, events: (string | object)[]][] = [
  [
    { task: { submitted: 'waitingForSlot' } },
    ['slotGranted', 'queueTimedOut', { type: 'queueTimedOut', wasOwedSlot: true }],
  ],
  [{ task: { submitted: 'backingOff' } }, ['retryDue']],
  [{ task: { working: 'reclaimingSlot' } }, ['slotGranted']],
  [{ task: 'working' }, ['turnTimedOut', 'turnClockTicked']],
  [{ task: 'inputRequired' }, ['inputTimedOut']],
  [{ task: { submitted: 'waitingForChat' } }, ['inputTimedOut', 'chatWaitEnded']],
  [
    { task: { working: 'running' }, agent: { live: 'inTurn' } },
    [true, false].map((isQuiet) => ({ type: 'chatWaitBegan', isQuiet })),
  ],
  [{ task: { erasing: 'notifying' } }, ['graceEnded']],
  [{ task: { erasing: 'removing' } }, ['contentRemoved']],
  ...['opening', 'disposingDuringCreate', { unresponsive: 'opening' }].map((agent): [object, any[]] => [
    { agent },
    [
      'agentOpened',
      'agentLost',
      'openTimedOut',
      { type: 'agentUnavailable', failure: AGENT_UNAVAILABLE },
      { type: 'agentUnavailable', failure: AGENT_UNAVAILABLE, isTemporary: true },
      { type: 'agentUnavailable', failure: historyUnavailable('gone') },
    ],
  ]),
  [{ agent: 'live' }, ['agentLost', 'evict', { type: 'usageSpent', taskId: 't1' }]],
  [{ mode: 'paused' }, ['unpause']],
  [
    { agent: { live: 'inTurn' } },
    [
      { type: 'output', output: text },
      { type: 'approvalRequested', request: approval },
      { type: 'approvalRequested', request: approval, callSeq: 1 },
      { type: 'checkpoint' },
      { type: 'checkpoint', isSlotWanted: true },
      'slotWanted',
      { type: 'stepFinished', historyLength: 1 },
      'approvalWithdrawn',
      { type: 'peerCalled', isQuiet: true },
      'peerAnswered',
    ],
  ],
  ...[{ live: 'inTurn' }, { live: { settling: 'stopping' } }].map((agent): [object, any[]] => [
    { agent },
    OUTCOMES.map((outcome) => ({ type: 'turnEnded', end: { outcome, closingText: text } })),
  ]),
  [{ agent: { live: 'settling' } }, ['settleTimedOut']],
  [
    { agent: { live: { settling: 'flushing' } } },
    [
      { type: 'flushed', length: 1 },
      { type: 'flushFailed', isTemporary: false },
      { type: 'flushFailed', isTemporary: true },
    ],
  ],
  [{ agent: 'evicting' }, ['agentDisposed', 'closeTimedOut']],
  [{ agent: { unresponsive: 'closing' } }, ['agentDisposed']],
]

const timed = (event: string | object) => ({
  at: 0,
  elapsed: 0,
  ...(typeof event === 'string' ? { type: event } : event),
})

function reportsIn(state: any) {
  const { turn } = state.context
  const impossible = ['peerAnswered', undefined, 'peerCalled'][turn?.openPeerCalls]
  // A turn that waits behind a person's has nothing running that could call or ask.
  const isPossible = (type: string) =>
    type !== impossible && !(turn?.chatWait && /^(peer|approval|checkpoint|slotWanted)/.test(type))
  return REPORTS.flatMap(([source, events]) => (state.matches(source) ? events : []))
    .map(timed)
    .filter(({ type }: any) => isPossible(type))
}

function eventsIn(state: any) {
  const { conversation, turn } = state.context
  const ids = conversation.tasks.map(({ id }: any) => id)
  const taskId = ['t1', 't2', 't3', 't4'].find((id) => !ids.includes(id) && id !== turn?.taskId)
  const task = { taskId, contextId: 'context', caller, title: '', queueTimeoutMs: 6 }
  const requests = [
    { type: 'submit', task, message, binding },
    ...ids.flatMap((id: string) => [
      { type: 'cancel', taskId: id },
      { type: 'answer', taskId: id, message },
    ]),
    ...(state.matches({ task: { inputRequired: 'approval' } })
      ? [{ type: 'answer', taskId: ids[0], message: maybe }]
      : []),
    { type: 'import', binding },
    { type: 'reset', binding },
    { type: 'erase', by: 'cli' },
  ]
  return [...[...requests, 'recover', 'pause', 'unload', 'leaseLost'].map(timed), ...reportsIn(state)]
}

/** All that a guard could tell apart. */
function serializeState({ value, context: { conversation, turn } }: any) {
  const { tasks, historyLength } = conversation
  return JSON.stringify([
    value,
    [conversation.binding !== undefined, historyLength === null],
    conversation.erasure && conversation.erasure.erasedSeq === null,
    tasks.map((task: any) => [task.turnOpen, task.isActing, task.parkedAt, task.interruptions >= 3]),
    turn && [
      turn.taskId === tasks[0]?.id,
      turn.end?.outcome.kind,
      turn.agentIsLost,
      turn.openPeerCalls,
      turn.chatWait !== undefined && turn.taskId === tasks[0]?.id,
      turn.onlyWaitsOnPeers && turn.openPeerCalls > 0,
    ],
  ])
}

const explorer = explorerOf(conversationMachine)
const loaded = (conversation: any) => conversationMachine.resolveState(load(conversation, rules))
const walk = (conversation: any, stopWhen?: (state: any) => boolean) =>
  explorer.edges({ fromState: loaded(conversation), events: eventsIn, serializeState, stopWhen })

/** A count of interruptions is one state until it is at its limit, so the walk also starts from there. */
function oftenInterrupted() {
  const lost = [{ type: 'turnInterrupted' }, { type: 'workStarted', promptId: 'prompt' }]
  const facts = [
    { type: 'sessionBound', binding },
    { type: 'taskAccepted', contextId: 'context', caller, title: '', queueTimeoutMs: 6 },
    lost[1],
    ...lost,
    ...lost,
    lost[0],
  ]
  const recorded = facts.map((fact, index) => ({ seq: index + 1, at: 0, taskId: 't1', workedMs: 0, ...fact }))
  return recorded.reduce(applyFact as any, emptyConversation('key'))
}

const fresh = [
  ...walk(emptyConversation('key')),
  ...walk(oftenInterrupted(), ({ context }) => context.conversation.tasks[0]?.interruptions !== 3),
]
const stored = new Map(
  fresh.map(({ state }) => [serializeState(loaded(state.context.conversation)), state.context.conversation]),
)
const recoveries = [...stored.values()].flatMap((conversation) =>
  walk(conversation, (state) => !state.matches({ task: 'loaded' })),
)
const edges = [...fresh, ...recoveries].map(({ state, event, nextState }) => {
  const before = { value: canonical(state.value), context: { ...state.context, unsaved: [] } }
  const name = `${serializeState(state)} + ${event.type}`
  return { name, state, event, nextState, ...decide(before, event) }
})

const breaches = (holds: (edge: (typeof edges)[number]) => unknown) =>
  edges.filter((edge) => !holds(edge)).map(({ name }) => name)

const isBusy = ({ context: { conversation } }: any) =>
  conversation.tasks.length > 0 || isBeingErased(conversation)

test('every transition of the conversation machine is taken', () => {
  expect(explorer.untaken()).toEqual([])
  expect(edges.length).toBeGreaterThan(2000)
})

test('a remembered route gives the state, facts and effects that XState gives', () => {
  const isSame = ({ state, event, snapshot, facts, effects }: (typeof edges)[number]) => {
    const before = conversationMachine.resolveState({ ...state, context: { ...state.context, unsaved: [] } })
    const [{ value, context }, actions] = transition(conversationMachine, before, event)
    const expected = [
      value,
      { ...context, awaited: null },
      actions.map(({ type, info }) => describe[type](info)),
    ]
    const ours = { ...snapshot.context, unsaved: facts, awaited: null }
    return isDeepStrictEqual(expected, [
      snapshot.value,
      ours,
      effects.map(({ id: _id, ...effect }) => effect),
    ])
  }
  expect(breaches(isSame)).toEqual([])
})

test('before it recovers, a conversation takes repairs and starts nothing', () => {
  const repairs = edges.filter(
    ({ state, event }) => state.matches({ task: 'loaded' }) && /submit|cancel|reset|import/.test(event.type),
  )
  for (const { state, event, snapshot, facts, effects } of repairs) {
    const isRefused = event.type === 'submit' || (event.type === 'reset' && isBusy(state))
    expect(effects.map(({ type }) => type)).toEqual(isRefused ? ['refuse'] : [])
    expect(snapshot.value).toEqual(state.value)
    if (event.type === 'cancel') expect(facts[0]).toMatchObject({ taskId: event.taskId, state: 'canceled' })
  }
  expect(repairs.length).toBeGreaterThan(20)
})

test('a reset is refused only while a task is open or an erasure is under way', () => {
  const isRight = ({ state, event, effects }: (typeof edges)[number]) =>
    event.type !== 'reset' ||
    state.matches({ task: 'suspended' }) ||
    effects.some(({ type }) => type === 'refuse') === isBusy(state)
  expect(breaches(isRight)).toEqual([])
})

test('the outcome of an effect that was given up is ignored', () => {
  const submit = (snapshot, taskId) => {
    const task = { taskId, contextId: 'context', caller, title: '', queueTimeoutMs: 6 }
    return decide(snapshot, timed({ type: 'submit', task, message, binding }) as any)
  }
  const after = (snapshot, event) => decide(snapshot, timed(event) as any).snapshot
  const first = submit(after(load(emptyConversation('key'), rules), 'recover'), 't1')
  const second = submit(after(first.snapshot, { type: 'cancel', taskId: 't1' }), 't2')
  const grant = ({ effects }) => ({ type: 'slotGranted', effectId: effects[0].id })

  expect(after(second.snapshot, grant(first))).toBe(second.snapshot)
  expect(after(second.snapshot, grant(second)).value.task).toEqual({ submitted: 'waitingForAgent' })
})

test('a conversation changes only by the facts that are stored', () => {
  const folded = ({ state, facts }: any) =>
    JSON.stringify(facts.reduce(applyFact, state.context.conversation))
  expect(breaches((edge) => folded(edge) === JSON.stringify(edge.snapshot.context.conversation))).toEqual([])
})

test('a refused request changes nothing', () => {
  const isUnchanged = ({ state, nextState, facts, effects }: any) =>
    facts.length === 0 && effects.length === 1 && serializeState(state) === serializeState(nextState)
  expect(
    breaches((edge) => !edge.effects.some(({ type }) => type === 'refuse') || isUnchanged(edge)),
  ).toEqual([])
})

test('a turn is run only by the step that stores its start', () => {
  const isSafe = ({ facts, effects }: (typeof edges)[number]) =>
    !effects.some(({ type }) => type === 'runTurn') || facts.some(({ type }) => type === 'workStarted')
  expect(breaches(isSafe)).toEqual([])
})

test('unloading records nothing, and afterwards every request is refused', () => {
  const isUnloading = ({ nextState }: any) => nextState.matches({ task: 'suspended' })
  const isRequest = ({ state, event }: any) =>
    state.matches({ task: 'suspended' }) &&
    ['submit', 'answer', 'cancel', 'import', 'reset', 'erase'].includes(event.type)
  expect(breaches((edge) => !isUnloading(edge) || edge.facts.length === 0)).toEqual([])
  expect(
    breaches((edge) => !isRequest(edge) || (edge.effects[0] as any)?.refusal.reason === 'unavailable'),
  ).toEqual([])
})

test('content is removed only once its erasure is stored, no task is open and no agent is held', () => {
  const isSafe = ({ effects, snapshot: { value, context } }: (typeof edges)[number]) =>
    !effects.some(({ type }) => type === 'removeContent') ||
    (isBeingErased(context.conversation) &&
      context.conversation.tasks.length === 0 &&
      (value.agent === 'cold' || value.agent === 'historyUnavailable'))
  expect(breaches(isSafe)).toEqual([])
})

test('from the start of an erasure until a reset, no agent is opened and no turn is run', () => {
  const isSafe = ({ effects, snapshot }: (typeof edges)[number]) =>
    !snapshot.context.conversation.erasure || !effects.some(({ type }) => /openAgent|runTurn/.test(type))
  expect(breaches(isSafe)).toEqual([])
})

test('no agent is evicted while it has runnable work', () => {
  const isSafe = ({ event, state, effects }: (typeof edges)[number]) => {
    const [first] = state.context.conversation.tasks
    return (
      event.type !== 'evict' ||
      effects.length === 0 ||
      !first ||
      (first.parkedAt !== undefined && !first.isActing)
    )
  }
  expect(breaches(isSafe)).toEqual([])
})

test('nothing starts while the conversation is paused, unless a turn cannot be held back', () => {
  const isHeld = ({ state, nextState, effects }: (typeof edges)[number]) =>
    !nextState.matches({ mode: 'paused' }) ||
    !effects.some(
      ({ type }) => /runTurn|openAgent/.test(type) || (type === 'continueTurn' && isQuiescent(state)),
    )
  expect(breaches(isHeld)).toEqual([])
})

test('a paused conversation is quiescent at a checkpoint, at an approval and while it waits on a peer', () => {
  const comesToRest = ({ state, event, snapshot }: (typeof edges)[number]) => {
    const isWait = /checkpoint|peerCalled/.test(event.type) || event.callSeq !== undefined
    return !isWait || !state.matches({ task: 'working', mode: 'paused' }) || isQuiescent(snapshot)
  }
  expect(breaches(comesToRest)).toEqual([])
})

test('a paused conversation never waits for an approval that could not outlast its turn', () => {
  const isWaiting = ({ nextState }: (typeof edges)[number]) =>
    nextState.matches({ task: { inputRequired: 'approval' }, agent: { live: 'inTurn' }, mode: 'paused' })
  expect(breaches((edge) => !isWaiting(edge) || isQuiescent(edge.snapshot))).toEqual([])
})

test("a turn behind a person's gives up its slot, and is quiescent if nothing is half done", () => {
  const held = edges.filter(({ event }) => event.type === 'chatWaitBegan')
  for (const { event, facts, effects, snapshot } of held) {
    expect(facts.at(-1)).toMatchObject({ type: 'taskHeld', byChat: true })
    expect(effects.map(({ type }) => type)).toEqual(['releaseSlot', 'setTimer'])
    expect(isQuiescent(snapshot)).toBe(event.isQuiet)
  }
  expect(held.length).toBeGreaterThan(1)
})

test('a slot that is wanted is given up at a checkpoint, with the turn held and stored as paused', () => {
  const wanted = edges.filter(
    ({ state, event }) => event.isSlotWanted && state.matches({ task: { working: 'running' } }),
  )
  for (const { facts, effects, snapshot } of wanted) {
    const types = effects.map(({ type }) => type)
    expect(facts.map(({ type }) => type)).toEqual(['turnPaused'])
    expect(types).toContain('releaseSlot')
    expect(types).not.toContain('continueTurn')
    expect(effects).not.toContainEqual(expect.objectContaining({ timeout: 'queueTimedOut' }))
    expect(isQuiescent(snapshot)).toBe(true)
  }
  expect(wanted.length).toBeGreaterThan(1)
})

test('unloading a quiescent conversation interrupts nothing', () => {
  const isHarmless = ({ snapshot }: (typeof edges)[number]) =>
    /loaded|suspended/.test(JSON.stringify(snapshot.value.task)) ||
    !isQuiescent(snapshot) ||
    decide(load(snapshot.context.conversation, rules), timed('recover') as any).facts.length === 0
  expect(breaches(isHarmless)).toEqual([])
})

test('from every state, timeouts and outcomes alone lead to rest', () => {
  const unaided = fresh.filter(({ state, event }) =>
    reportsIn(state).some(({ type }: any) => type === event.type),
  )
  const steps = unaided.map(({ state, nextState }) => [serializeState(state), serializeState(nextState)])
  const comingFrom = Map.groupBy(steps, ([, to]) => to)
  const canRest = new Set(
    fresh.filter(({ state }) => isAtRest(state)).map(({ state }) => serializeState(state)),
  )
  for (const state of canRest) for (const [from] of comingFrom.get(state) ?? []) canRest.add(from!)
  expect(fresh.map(({ state }) => serializeState(state)).filter((state) => !canRest.has(state))).toEqual([])
})

test('a lost lease lets go of everything as unloading does', () => {
  const outcomes = (type: string) =>
    edges.filter(({ event }) => event.type === type).map(({ snapshot, effects }) => [snapshot.value, effects])
  expect(outcomes('leaseLost')).toEqual(outcomes('unload'))
})

test('an import binds a session that must be found, and replaces only a binding that named none', () => {
  const imported = (conversation: any, session: object) =>
    decide(load(conversation, rules), timed({ type: 'import', binding: session }) as any).snapshot.context
      .conversation
  const unknown = imported(emptyConversation('key'), UNKNOWN_BINDING)
  const known = imported(unknown, binding)
  expect(known).toMatchObject({ version: 2, binding, historyLength: 0 })
  expect(imported(unknown, UNKNOWN_BINDING)).toBe(unknown)
  expect(imported(known, { ...binding, sessionId: 'another' })).toBe(known)
})

import { expect, test } from 'vitest'
import { createActor, fromPromise, initialTransition, SimulatedClock, toPromise } from 'xstate'
import { peerCallMachine } from '../../machines/peer-call.ts'
import { explorerOf } from './explore.ts'

const explorer = explorerOf(peerCallMachine)
const nameOf = ({ value, context: { isOverHub, message } }: any) =>
  JSON.stringify([value, isOverHub, message])
const fields = {
  task: { taskId: 'task', contextId: 'chat' },
  outcome: { kind: 'answer', parts: [] },
  error: 'why',
}

const edges = [{ isOverHub: false }, { isOverHub: true }, { isOverHub: true, contextId: 'chat' }].flatMap(
  ({ isOverHub, contextId }) => {
    const message = { messageId: 'id', text: 'hello', hops: 1, contextId }
    return explorer.edges({
      fromState: initialTransition(peerCallMachine, {
        message,
        isOverHub,
        elapsed: () => 0,
        deadline: 1000,
      })[0],
      events: ({ _nodes, status }) =>
        status === 'done'
          ? []
          : _nodes
              .flatMap(({ ownEvents }: any) => ownEvents)
              .flatMap((type: string) =>
                [0, 1000].map((retryAfterMs) => ({ type, retryAfterMs, ...fields })),
              ),
      serializeState: nameOf,
    })
  },
)

const isTrying = (state: any) => state.matches({ open: 'trying' })

test('every transition of the peer call machine is taken', () => {
  expect(explorer.untaken()).toEqual([])
})

test('a message keeps its id and its words, and its task once it has one', () => {
  for (const { state, nextState } of edges) {
    const known = Object.entries(state.context.message).filter(([, value]) => value !== undefined)
    expect(nextState.context.message).toMatchObject(Object.fromEntries(known))
  }
})

test('a call that was given up is never tried again', () => {
  const isGivingUp = (state: any) =>
    state.matches({ open: { trying: 'lingering' } }) || !state.matches('open')
  const afterGivingUp = edges.filter(({ state, event }) => isGivingUp(state) || event.type === 'giveUp')
  expect(
    afterGivingUp.filter(({ nextState }) => !isGivingUp(nextState)).map(({ event }) => event.type),
  ).toEqual([])
})

test('silence never repeats a message to a peer that may not know a repeat', () => {
  const repeats = edges.filter(
    ({ state, event, nextState }) =>
      event.type.startsWith('xstate.after') && isTrying(state) && nextState.matches({ open: 'backingOff' }),
  )
  expect(repeats).not.toEqual([])
  expect(
    repeats.filter(({ state: { context } }) => !context.isOverHub || !context.message.contextId),
  ).toEqual([])
})

test("closing the node never cancels the peer's task", () => {
  const closings = edges.filter(({ event }) => event.type === 'close')
  expect(new Set(closings.map(({ nextState }) => nextState.value))).toEqual(new Set(['ended']))
})

const unreachable = (retryAfterMs?: number) => ({ type: 'unreachable', error: 'down', retryAfterMs })

/** A running call on a simulated clock. Its tries do nothing, so the test reports for them. */
function call({ taskId, isOverHub = false, cancels = true }: any = {}) {
  const clock = new SimulatedClock()
  const message = { messageId: 'id', text: 'hello', hops: 1, taskId }
  const machine = peerCallMachine.provide({ actors: { cancel: fromPromise(async () => cancels) } })
  const input = { message, isOverHub, elapsed: () => clock.now(), deadline: 600_000 }
  const actor: any = createActor(machine, { clock, input }).start()
  const context = () => actor.getSnapshot().context
  return {
    actor,
    clock,
    context,
    /** Fails each try until the call ends, and returns the waits in between. */
    keepFailing(retryAfterMs?: number) {
      const waits: number[] = []
      while (waits.length < 100) {
        actor.send(unreachable(retryAfterMs))
        if (actor.getSnapshot().status === 'done') break
        waits.push(context().retryDelayMs)
        clock.increment(context().retryDelayMs)
      }
      return waits
    },
  }
}

test('a peer that is not known to have the message is retried for 5 s, ever less often', () => {
  const { keepFailing, context } = call()
  expect(keepFailing()).toEqual([50, 100, 200, 400, 800, 1600, 2000])
  expect(context().ending).toEqual({ kind: 'error', error: 'down' })
})

test('a peer that has the message, or says when to come back, is retried for a minute', () => {
  const accepted = call({ taskId: 'task' })
  accepted.keepFailing()
  expect(Math.floor(accepted.clock.now() / 2000)).toBe(30)
  expect(call().keepFailing(20_000)).toEqual([20_000, 20_000, 20_000])
})

test('an outage is over once the peer has been heard from', () => {
  const { actor, clock, keepFailing } = call()
  actor.send(unreachable())
  clock.increment(100_000)
  actor.send({ type: 'taskSeen', task: { taskId: 'task' } })
  expect(keepFailing()).not.toEqual([])
})

test('a contextId that the peer names later than its task is still learned', () => {
  const { actor, context } = call({ taskId: 'task' })
  actor.send({ type: 'taskSeen', task: { taskId: 'task', contextId: 'chat' } })
  expect(context().message.contextId).toBe('chat')
})

test("a message's task is learned even if the peer names no conversation", () => {
  const { actor, context } = call()
  actor.send({ type: 'taskSeen', task: { taskId: 'task' } })
  expect(context().message.taskId).toBe('task')
})

test('a peer that has refused a stream is polled from then on', () => {
  const { actor, context } = call({ taskId: 'task' })
  actor.send({ type: 'streamRefused' })
  expect(context().isPolling).toBe(true)
})

test.each([true, false])(
  'a call that is given up says whether its task was canceled: %s',
  async (cancels) => {
    const { actor, context } = call({ taskId: 'task', cancels })
    actor.send({ type: 'giveUp' })
    await toPromise(actor)
    expect(context().ending).toEqual({ kind: 'givenUp', isCanceled: cancels })
  },
)

test('a node on the hub that stays silent ends the call as unacknowledged', () => {
  const { actor, clock, context } = call({ isOverHub: true })
  for (const type of ['connected', 'relayed']) actor.send({ type })
  clock.increment(30_000)
  expect(context().ending).toEqual({ kind: 'unacknowledged' })
})

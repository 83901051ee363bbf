import { expect, test } from 'vitest'
import { initialTransition } from 'xstate'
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

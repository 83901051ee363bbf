/** The memo's answers are compared with XState's on every edge of the walk in `conversation.test.ts`. */
import { expect, test } from 'vitest'
import { and, assign, enqueueActions, raise, setup, stateIn } from 'xstate'
import { assertRoutable } from '../../machines/conversation/routable.ts'

const watched = { guards: { watched: () => true }, actions: { watched: () => {} } }
const guards = {
  ...watched.guards,
  unwatched: () => true,
  inState: and(['watched', stateIn('first')]),
  mixed: and(['watched', () => true]),
}

const check = (first: object, second: object = {}) => {
  const machine = setup({ guards, actions: { ...watched.actions, unwatched: () => {} } } as any)
  return () =>
    assertRoutable(machine.createMachine({ id: 'm', initial: 'first', states: { first, second } }), watched)
}

test('named guards and actions, and guards on the state, can be followed', () => {
  const on = { go: { guard: 'inState', target: 'second', actions: 'watched' } }
  expect(check({ on, exit: 'watched' }, { entry: 'watched' })).not.toThrow()
})

test.each([
  ['an entry action on an initial state', { entry: 'watched' }, /m\.first has an entry action/],
  ['one on a nested initial state', { initial: 'a', states: { a: { entry: 'watched' } } }, /m\.first\.a has/],
  ['an inline assign', { on: { go: { actions: assign({}) } } }, /not a named decision or effect/],
  ['a raised event', { exit: raise({ type: 'go' }) }, /not a named decision or effect/],
  ['enqueued actions', { always: { actions: enqueueActions(() => {}) } }, /not a named decision or effect/],
  ['an action with params', { exit: { type: 'watched', params: 1 } }, /not a named decision or effect/],
  ['an action that only XState knows', { exit: 'unwatched' }, /not a named decision or effect/],
  ['an inline guard', { on: { go: { guard: () => true } } }, /has a guard/],
  ['a guard that only XState knows', { on: { go: { guard: 'unwatched' } } }, /has a guard/],
  ['an inline guard within another', { on: { go: { guard: 'mixed' } } }, /has a guard/],
  ['a delay', { after: { 1: 'second' } }, /invoke or after/],
  ['an invoked actor', { invoke: { src: 'any' } }, /invoke or after/],
  ['a final state', { type: 'final' }, /final state/],
  ['a history state', { initial: 'a', states: { a: {}, b: { type: 'history' } } }, /history state/],
])('%s is refused', (_, first, problem) => {
  expect(check(first)).toThrow(problem)
})

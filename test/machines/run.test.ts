import { expect, test } from 'vitest'
import { initialTransition } from 'xstate'
import { runMachine } from '../../machines/run.ts'
import { explorerOf } from './explore.ts'

const events: any[] = [
  ...['messageSent', 'turnBegan', 'turnEnded', 'agentFailed', 'subagentsHalted'].map((type) => ({ type })),
  ...['completed', 'failed', 'stopped', 'interrupted'].map((kind) => ({
    type: 'outcomeReached',
    outcome: { kind },
  })),
  { type: 'inspected', hasWorkLeft: false, isBehindChat: false },
  { type: 'inspected', hasWorkLeft: true, isBehindChat: false },
  { type: 'inspected', hasWorkLeft: true, isBehindChat: true },
]

const explorer = explorerOf(runMachine)
const nameOf = ({ value, context }: any) => JSON.stringify([value, context.outcome.kind])
const edges = explorer.edges({ fromState: initialTransition(runMachine)[0], events, serializeState: nameOf })

const breaches = (holds: (edge: (typeof edges)[number]) => unknown) =>
  edges.filter((edge) => !holds(edge)).map(({ state, event }) => `${nameOf(state)} + ${event.type}`)

const isWanted = (state: any) => state.matches('resting') || state.matches({ underWay: { work: 'wanted' } })
const outcomeOf = (state: any) => state.context.outcome.kind

test('every transition of the run machine is taken', () => {
  expect(explorer.untaken()).toEqual([])
})

test('a run that was cut short never goes on, and leaves no turn of its own running', () => {
  expect(breaches(({ state, nextState }) => isWanted(state) || !isWanted(nextState))).toEqual([])
  expect(breaches(({ state }) => isWanted(state) || !state.matches({ underWay: { turn: 'open' } }))).toEqual(
    [],
  )
})

test('the first thing to go wrong is the outcome, unless an interruption follows', () => {
  const isRight = ({ state, event, nextState }: (typeof edges)[number]) => {
    const counts = event.outcome && (isWanted(state) || event.outcome.kind === 'interrupted')
    return outcomeOf(nextState) === (counts ? event.outcome.kind : outcomeOf(state))
  }
  expect(breaches(isRight)).toEqual([])
})

test('a run outlasts its turn and its subagents, unless its agent is going', () => {
  const isSafe = ({ state, event, nextState }: (typeof edges)[number]) =>
    !state.matches('underWay') ||
    nextState.matches('underWay') ||
    event.type === 'agentFailed' ||
    outcomeOf(state) === 'interrupted' ||
    (event.hasWorkLeft === false && state.matches({ underWay: { turn: 'waiting' } }))
  expect(breaches(isSafe)).toEqual([])
})

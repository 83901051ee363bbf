import { expect, test } from 'vitest'
import { initialTransition } from 'xstate'
import { supervisorMachine } from '../../machines/supervisor.ts'
import { explorerOf } from './explore.ts'

const explorer = explorerOf(supervisorMachine)
const nameOf = ({ value }: any) => JSON.stringify(value)
const edges = explorer.edges({
  fromState: initialTransition(supervisorMachine, { now: () => 0, random: () => 0 })[0],
  // Each event that a present state listens to, among them the ends of its timers and invoked actors.
  events: ({ _nodes, status }) =>
    status === 'done'
      ? []
      : _nodes.flatMap(({ ownEvents }: any) =>
          ownEvents.map((type: string) => ({ type, heartbeatIntervalMs: 1 })),
        ),
  serializeState: nameOf,
})

test('every transition of the supervisor machine is taken', () => {
  expect(explorer.untaken()).toEqual([])
})

test('the supervisor can finish from every state', () => {
  const canFinish = new Set(
    edges.filter(({ nextState }) => nextState.status === 'done').map(({ nextState }) => nameOf(nextState)),
  )
  for (const name of canFinish) {
    for (const { state, nextState } of edges) if (nameOf(nextState) === name) canFinish.add(nameOf(state))
  }
  expect(edges.map(({ state }) => nameOf(state)).filter((name) => !canFinish.has(name))).toEqual([])
})

test('the hub is never joined before the node can store a task', () => {
  const isEarly = (state: any) =>
    state.matches({ hub: 'linked' }) &&
    (state.matches({ node: 'recovering' }) || state.matches({ node: 'refusing' }))
  expect(
    edges
      .map(({ nextState }) => nextState)
      .filter(isEarly)
      .map(nameOf),
  ).toEqual([])
})

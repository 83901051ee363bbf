import { expect, test } from 'vitest'
import { createActor, fromPromise, initialTransition, SimulatedClock } from 'xstate'
import { membershipMachine } from '../../machines/membership.ts'
import { explorerOf } from './explore.ts'

const LEASE_MS = 10_000

const explorer = explorerOf(membershipMachine)
const nameOf = ({ value }: any) => JSON.stringify(value)

function outcomesOf(type: string) {
  if (/^xstate\.done.*renewing$/.test(type)) return [true, false]
  return /^xstate\.done.*sweeping$/.test(type) ? [[]] : ['id']
}

const edges = explorer.edges({
  fromState: initialTransition(membershipMachine, { leaseMs: LEASE_MS, elapsed: () => 0 })[0],
  events: ({ _nodes }) =>
    _nodes
      .flatMap(({ ownEvents }: any) => ownEvents)
      .flatMap((type: string) => outcomesOf(type).map((output) => ({ type, output, error: 'why' }))),
  serializeState: nameOf,
})

test('every transition of the membership machine is taken', () => {
  expect(explorer.untaken()).toEqual([])
})

test('a replica that has lapsed is out of touch until it has joined and swept again', () => {
  const lapsed = edges.map(({ nextState }) => nextState).filter((state) => state.matches({ lease: 'lapsed' }))
  expect(new Set(lapsed.map(({ value }) => value.contact))).toEqual(new Set(['outOfTouch']))
  const returns = edges.filter(
    ({ state, nextState }) => state.value.contact === 'outOfTouch' && nextState.value.contact === 'inTouch',
  )
  expect(new Set(returns.map(({ state }) => state.value.lease.member))).toEqual(new Set(['sweeping']))
})

test('a replica that has joined can leave from every state', () => {
  const hasJoined = (state: any) => state.matches({ lease: 'member' }) || state.matches({ lease: 'lapsed' })
  const leaving = edges.filter(({ nextState }) => nextState.matches({ lease: 'leaving' }))
  const canLeave = new Set(leaving.map(({ state }) => nameOf(state)))
  expect(edges.filter(({ state }) => hasJoined(state) && !canLeave.has(nameOf(state)))).toEqual([])
})

/** A running machine whose database answers only when the test says. */
async function member() {
  const clock = new SimulatedClock()
  const told: string[] = []
  let asked: PromiseWithResolvers<any>
  const ask = fromPromise(() => (asked = Promise.withResolvers()).promise)
  const actions = Object.fromEntries(
    ['endIncarnation', 'reportLapse', 'reportRejoin', 'poll'].map((name) => [name, () => told.push(name)]),
  )
  const machine = membershipMachine.provide({ actors: { join: ask, renew: ask, sweep: ask }, actions })
  const actor = createActor(machine, { clock, input: { leaseMs: LEASE_MS, elapsed: () => clock.now() } })
  async function answer(outcome: unknown) {
    if (outcome instanceof Error) asked.reject(outcome)
    else asked.resolve(outcome)
    await new Promise(setImmediate)
  }
  actor.start().send({ type: 'join' })
  await answer('me')
  await answer(['me', 'other'])
  clock.increment(1000)
  return { actor, clock, told, answer }
}

test('trust is counted from when the renewal was sent, however late its answer', async () => {
  const { clock, told, answer } = await member()
  clock.increment(3000)
  await answer(true)

  clock.set(1000 + 0.8 * LEASE_MS - 1)
  expect(told).toEqual([])
  clock.increment(1)
  expect(told).toEqual(['endIncarnation', 'reportLapse'])
})

test('a failed beat is reported once, and stops nothing if a later one succeeds in time', async () => {
  const { clock, told, answer } = await member()
  for (const attempt of ['first', 'second']) {
    await answer(new Error(attempt))
    clock.increment(1000)
  }
  await answer(true)
  await answer(['me', 'other'])

  expect(told).toEqual(['reportLapse', 'poll', 'reportRejoin'])
})

test('a replica that finds itself removed gives up at once', async () => {
  const { told, answer } = await member()
  await answer(false)
  expect(told).toEqual(['endIncarnation', 'reportLapse'])
})

test('work is looked for as soon as another replica is gone', async () => {
  const { told, answer } = await member()
  await answer(true)
  await answer(['me'])
  expect(told).toEqual(['poll'])
})

test('with no replica gone, work is looked for at every fifth sweep', async () => {
  const { clock, told, answer } = await member()
  const polls: number[] = []
  for (let sweep = 2; sweep <= 10; sweep++) {
    await answer(true)
    await answer(['me', 'other'])
    if (told.splice(0).includes('poll')) polls.push(sweep)
    clock.increment(1000)
  }
  expect(polls).toEqual([5, 10])
})

test('work is looked for after a replica that came and left between two sweeps', async () => {
  const { actor, told, answer } = await member()
  actor.send({ type: 'replicaLeft', replicaId: 'brief' })
  await answer(true)
  await answer(['me', 'other'])
  expect(told).toEqual(['poll'])
})

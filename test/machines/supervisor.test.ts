import { expect, test } from 'vitest'
import { initialTransition, transition } from 'xstate'
import { supervisorMachine } from '../../machines/supervisor.ts'
import { explorerOf } from './explore.ts'

const explorer = explorerOf(supervisorMachine)
const nameOf = ({ value, context }: any) =>
  JSON.stringify([value, context.hasStoreFault, context.hasLapsedLease])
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
  // These two are taken as the machine starts, before any walk begins.
  expect(explorer.untaken().filter((name) => !name.startsWith('supervisor.node.starting'))).toEqual([])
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

test('the hub is not joined before the node can store a task, nor once a repair has failed', () => {
  const isEarly = (state: any) =>
    state.matches({ hub: 'linked' }) &&
    ['recovering', 'refusing', 'degraded.backingOff', 'degraded.awaitingLease'].some((down) =>
      state.matches(`node.${down}`),
    )
  expect(
    edges
      .map(({ nextState }) => nextState)
      .filter(isEarly)
      .map(nameOf),
  ).toEqual([])
})

test('the node never runs with a fault that it has heard of and not repaired', () => {
  const running = edges.filter(({ nextState }) => nextState.matches({ node: 'running' }))
  const causes = new Set(running.map(({ event }) => event.type))
  expect(causes).not.toContain('storeFailed')
  expect(causes).not.toContain('leaseLapsed')
})

/** The supervisor after events, each given by the start of its type. */
function after(...starts: string[]) {
  let [state]: any[] = initialTransition(supervisorMachine, { now: () => 1000, random: () => 1 })
  for (const start of starts) {
    const heard = state._nodes.flatMap(({ ownEvents }: any) => ownEvents)
    const type = heard.findLast((own: string) => own.replace('xstate.', '').startsWith(start)) ?? start
    ;[state] = transition(supervisorMachine, state, { type, heartbeatIntervalMs: 1, error: 'why' } as any)
  }
  return state
}

const LINKED = ['done', 'hubConfigured']
const READY = [...LINKED, 'linkOpened', 'done']
const BEATING = [...READY, 'after.heartbeatInterval']

test.each([
  [['error'], 'node.refusing'],
  [['error', 'after.recoveryRetry'], 'node.recovering'],
  [['error', 'stop'], 'node.stopping'],
  [['leaseLapsed', 'done'], 'node.refusing'],
  [['stop'], 'node.stopping'],
  [['stop', 'error'], 'node.stopped'],
  [['done', 'storeFailed'], 'node.degraded.repairing'],
  [['done', 'storeFailed', 'done'], 'node.running'],
  [['done', 'storeFailed', 'storeFailed', 'done'], 'node.degraded.backingOff'],
  [['done', 'leaseLapsed'], 'node.degraded.awaitingLease'],
  [['done', 'leaseLapsed', 'leaseRegained', 'done'], 'node.running'],
  [[...READY, 'storeFailed'], 'hub.linked.ready'],
  [[...READY, 'storeFailed', 'error'], 'hub.waiting'],
  [[...READY, 'storeFailed', 'error', 'after.repairRetry', 'done'], 'hub.linked.connecting'],
  [[...READY, 'drain'], 'hub.waiting'],
  [['done', 'drain', 'done'], 'drain.draining.drained'],
  [[...READY, 'drain', 'cancelDrain'], 'hub.linked.connecting'],
  [['hubMisconfigured'], 'hub.misconfigured'],
  [[...LINKED, 'linkOpened', 'error'], 'hub.backingOff'],
  [[...LINKED, 'linkLost', 'reconnect'], 'hub.linked.connecting'],
  [[...READY, 'reconnect'], 'hub.linked.connecting'],
  [[...READY, 'reportRefused'], 'hub.linked.ready.beating'],
  [[...READY, 'stop'], 'hub.linked.ready'],
  [[...READY, 'stop', 'linkLost'], 'hub.closed'],
  [[...BEATING, 'done'], 'hub.linked.ready.resting'],
  [[...BEATING, 'reportTaken'], 'hub.linked.ready.resting'],
  [[...BEATING, 'error'], 'hub.backingOff'],
])('%j leads to %s', (events, state) => {
  expect(after(...events).matches(state)).toBe(true)
})

test('an offline supervisor opens nothing', () => {
  const [state, actions] = initialTransition(supervisorMachine, {
    now: () => 0,
    random: () => 0,
    isOffline: true,
  })
  expect([state.value.node, actions]).toEqual(['offline', []])
})

test('a problem is remembered until it is over', () => {
  expect(after('error').context.problem).toBe('why')
  expect(after('error', 'after.recoveryRetry', 'done').context.problem).toBeUndefined()
  expect(after(...LINKED, 'linkLost').context).toMatchObject({ hubError: 'why', nextRetryAt: 1250 })
  expect(after(...LINKED, 'linkLost', 'reconnect', 'linkOpened', 'done').context).toMatchObject({
    hubError: undefined,
    nextRetryAt: undefined,
    lastHeartbeatAt: 1000,
  })
})

test.each(['done', 'reportTaken'])('retries slow down until a link lives to see a heartbeat: %s', (proof) => {
  const rejoined = [...READY, 'linkLost', 'reconnect', 'linkOpened', 'done']
  expect(after(...rejoined, 'linkLost').context.retryDelayMs).toBe(500)
  expect(after(...rejoined, 'after.heartbeatInterval', proof, 'linkLost').context.retryDelayMs).toBe(250)
})

test('a drain counts as ordered only if an operator asked for it, and until it is cancelled', () => {
  const reopening = { type: 'drain', isForReopening: true } as const
  const [forReopening] = transition(supervisorMachine, after('done'), reopening)
  const states = [after('done', 'drain'), after('done', 'drain', 'cancelDrain'), forReopening]
  expect(states.map(({ context }) => context.isDrainOrdered)).toEqual([true, false, false])
})

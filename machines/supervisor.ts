/**
 * The node as a whole, in three parallel regions:
 * - `node` says whether the node can work. Every health report is derived from it.
 * - `drain` gets the node ready to be stopped without harm.
 * - `hub` keeps the connection to the hub, and lets buffered reports out while it is registered.
 *
 * The machine stores nothing, so XState's own interpreter runs it.
 */
import { assign, fromCallback, or, setup, stateIn } from 'xstate'
import { delayAfter, withJitter } from './backoff.ts'
import { unprovided } from './invoked.ts'

export interface SupervisorInput {
  /** Epoch ms. */
  readonly now: () => number
  /** Like `Math.random`. */
  readonly random: () => number
  /** A CLI command has opened the journal while the node is stopped, so no task may run. */
  readonly isOffline?: boolean
}

export interface SupervisorContext extends SupervisorInput {
  /** Why the node cannot take work. Cleared once it is running again. */
  readonly problem?: unknown
  /** The store has failed since the latest recovery began, so that recovery must not count as a success. */
  readonly hasStoreFault: boolean
  readonly hasLapsedLease: boolean
  /** An operator asked for the drain, so only cancelling it or a restart may end it. Saving the settings may not. */
  readonly isDrainOrdered: boolean
  readonly heartbeatIntervalMs: number
  /** How many hub connections have been lost since the last successful heartbeat. It sets the backoff. */
  readonly failures: number
  readonly retryDelayMs: number
  readonly nextRetryAt?: number
  readonly lastHeartbeatAt?: number
  /** Why the node is not connected to the hub. Cleared once it has registered. */
  readonly hubError?: unknown
}

export type SupervisorEvent =
  | { readonly type: 'stop' }
  /** A read or a write failed, or the lock keeper or the writer thread died. */
  | { readonly type: 'storeFailed'; readonly error: unknown }
  | { readonly type: 'leaseLapsed'; readonly error: unknown }
  | { readonly type: 'leaseRegained' }
  /** Some conversations or deliveries may have no owner now, so this replica should look for them. */
  | { readonly type: 'vacancy' }
  /** `isForReopening` is set if the drain comes from saving the settings, and not from an operator. */
  | { readonly type: 'drain'; readonly isForReopening?: boolean }
  | { readonly type: 'cancelDrain' }
  | { readonly type: 'hubConfigured'; readonly heartbeatIntervalMs: number }
  | { readonly type: 'hubMisconfigured'; readonly error: string }
  | { readonly type: 'linkOpened' }
  | { readonly type: 'linkLost'; readonly error: unknown }
  | { readonly type: 'reportTaken' }
  | { readonly type: 'reportRefused' }
  | { readonly type: 'reconnect' }

const RETRY = { firstMs: 250, longestMs: 5000 }

export const supervisorMachine = setup({
  types: { context: {} as SupervisorContext, events: {} as SupervisorEvent, input: {} as SupervisorInput },
  actors: {
    recover: unprovided<void>(),
    pause: unprovided<void>(),
    shutDown: unprovided<void>(),
    link: fromCallback(() => {}),
    register: unprovided<void>(),
    heartbeat: unprovided<void>(),
  },
  delays: {
    recoveryRetry: 2000,
    repairRetry: 1000,
    replyTimeout: 8000,
    heartbeatInterval: ({ context }) => context.heartbeatIntervalMs,
    retryDelay: ({ context }) => context.retryDelayMs,
  },
  guards: {
    isOffline: ({ context }) => context.isOffline === true,
    isHealthy: ({ context }) => !context.hasStoreFault && !context.hasLapsedLease,
    hasStoreFault: ({ context }) => context.hasStoreFault,
    hasLapsedLease: ({ context }) => context.hasLapsedLease,
    nodeIsDown: or([
      stateIn({ node: { degraded: 'backingOff' } }),
      stateIn({ node: { degraded: 'awaitingLease' } }),
    ]),
    nodeTakesWork: stateIn({ node: 'running', drain: 'off' }),
    nodeIsDraining: stateIn({ drain: 'draining' }),
    nodeIsStopping: stateIn({ node: 'stopping' }),
    nodeHasStopped: stateIn({ node: 'stopped' }),
  },
  actions: {
    noteProblem: assign(({ event }) => ({ problem: 'error' in event ? event.error : undefined })),
    clearProblem: assign({ problem: undefined }),
    noteStoreFault: assign({ hasStoreFault: true }),
    forgetStoreFault: assign({ hasStoreFault: false }),
    noteLapse: assign({ hasLapsedLease: true }),
    forgetLapse: assign({ hasLapsedLease: false }),
    noteDrainOrder: assign(({ event }) =>
      event.type === 'drain' && !event.isForReopening ? { isDrainOrdered: true } : {},
    ),
    forgetDrainOrder: assign({ isDrainOrdered: false }),
    noteSettings: assign(({ event }) =>
      event.type === 'hubConfigured' ? { heartbeatIntervalMs: event.heartbeatIntervalMs } : {},
    ),
    noteHubError: assign(({ event }) => ({
      hubError: 'error' in event ? event.error : 'the hub did not answer in time',
    })),
    noteHeartbeat: assign(({ context }) => ({ lastHeartbeatAt: context.now(), hubError: undefined })),
    forgetFailures: assign({ failures: 0 }),
    planRetry: assign(({ context: { failures, now, random } }) => {
      const retryDelayMs = withJitter(delayAfter(failures, RETRY), random)
      return { failures: failures + 1, retryDelayMs, nextRetryAt: now() + retryDelayMs }
    }),
    forgetRetry: assign({ nextRetryAt: undefined }),
    // The runtime provides these.
    takeUpWork: () => {},
    unpause: () => {},
    logHealth: () => {},
    releaseEvents: () => {},
    holdEvents: () => {},
    logHubError: () => {},
  },
}).createMachine({
  id: 'supervisor',
  context: ({ input }) => ({
    ...input,
    hasStoreFault: false,
    hasLapsedLease: false,
    isDrainOrdered: false,
    heartbeatIntervalMs: 0,
    failures: 0,
    retryDelayMs: 0,
  }),
  type: 'parallel',
  states: {
    node: {
      description: 'The journal and the conversations.',
      initial: 'starting',
      on: {
        storeFailed: { actions: ['noteStoreFault', 'noteProblem'] },
        leaseLapsed: { actions: ['noteLapse', 'noteProblem'] },
        leaseRegained: { actions: 'forgetLapse' },
      },
      states: {
        starting: {
          description: 'Chooses at once between recovering and serving a command offline.',
          always: [{ guard: 'isOffline', target: 'offline' }, { target: 'recovering' }],
        },
        offline: {
          description:
            'Serves a CLI command while the node is stopped. Conversations are never recovered, so no task starts, times out or fails.',
          type: 'final',
        },
        recovering: {
          description:
            'Opens the journal, proves that it can be written, and loads every conversation that has an open task.',
          entry: 'forgetStoreFault',
          invoke: {
            src: 'recover',
            onDone: [{ guard: 'isHealthy', target: 'running' }, { target: 'refusing' }],
            onError: { target: 'refusing', actions: 'noteProblem' },
          },
          on: { vacancy: { actions: 'takeUpWork' }, stop: { target: 'stopping' } },
        },
        refusing: {
          description:
            'The settings have a mistake, or the journal is lost, locked, damaged or out of reach. Intake is refused.',
          entry: 'logHealth',
          after: { recoveryRetry: { target: 'recovering' } },
          on: { stop: { target: 'stopping' } },
        },
        running: {
          description:
            'Takes work. Conversations are loaded as they are needed, and unloaded once they are idle.',
          entry: ['clearProblem', 'logHealth'],
          always: [
            { guard: 'hasLapsedLease', target: 'degraded.awaitingLease' },
            { guard: 'hasStoreFault', target: 'degraded' },
          ],
          on: { vacancy: { actions: 'takeUpWork' }, stop: { target: 'stopping' } },
        },
        degraded: {
          description:
            'The node was running, and now cannot store work. Intake is refused until it can again.',
          entry: 'logHealth',
          initial: 'repairing',
          on: { stop: { target: 'stopping' } },
          states: {
            repairing: {
              description:
                'Restarts a dead lock keeper or writer thread, drops bad connections, and recovers as at a start.',
              entry: 'forgetStoreFault',
              invoke: {
                src: 'recover',
                onDone: [
                  { guard: 'isHealthy', target: '#supervisor.node.running' },
                  { target: 'backingOff' },
                ],
                onError: { target: 'backingOff', actions: 'noteProblem' },
              },
              on: { vacancy: { actions: 'takeUpWork' } },
            },
            backingOff: {
              description: 'The store still fails. Another repair follows, for ever.',
              entry: 'logHealth',
              always: { guard: 'hasLapsedLease', target: 'awaitingLease' },
              after: { repairRetry: { target: 'repairing' } },
            },
            awaitingLease: {
              description: "The replica's lease has lapsed. The membership machine keeps trying to get one.",
              on: { leaseRegained: { target: 'repairing', actions: 'forgetLapse' } },
            },
          },
        },
        stopping: {
          description:
            'Unloads every conversation, then closes the journal, even one that is still being opened.',
          invoke: { src: 'shutDown', onDone: { target: 'stopped' }, onError: { target: 'stopped' } },
        },
        stopped: { description: 'No agent or timer is left.', type: 'final' },
      },
    },

    drain: {
      description:
        'Whether the node is getting ready to be stopped. A store fault and its repair do not change this.',
      initial: 'off',
      on: { stop: { target: '.over' } },
      states: {
        off: {
          description: 'Tasks run as they come.',
          on: { drain: { target: 'draining', actions: 'noteDrainOrder' } },
        },
        draining: {
          description:
            'Health checks fail and the hub is left. Messages are still stored, but nothing starts.',
          initial: 'pausing',
          on: {
            drain: { actions: 'noteDrainOrder' },
            cancelDrain: { target: 'off', actions: ['forgetDrainOrder', 'unpause'] },
          },
          states: {
            pausing: {
              description:
                'Running tools finish, and each turn pauses at its next step. A replica then hands it over.',
              invoke: { src: 'pause', onDone: { target: 'drained' } },
            },
            drained: { description: 'No turn is running, so stopping is harmless.' },
          },
        },
        over: { description: 'The node is stopping, drained or not.', type: 'final' },
      },
    },

    hub: {
      description: 'The link to the hub. Events wait in the buffer in every state but `ready`.',
      initial: 'off',
      on: { stop: { target: '.closed' } },
      states: {
        off: {
          description: 'No hub is configured.',
          on: {
            hubConfigured: { target: 'waiting', actions: 'noteSettings' },
            hubMisconfigured: { target: 'misconfigured', actions: 'noteHubError' },
          },
        },
        misconfigured: {
          description: 'The settings are incomplete or unsafe. Trying would not help, so nothing is sent.',
          entry: 'logHubError',
        },
        waiting: {
          description:
            'The hub never sends a task twice, so the node is offline whenever it cannot store or run one.',
          always: { guard: 'nodeTakesWork', target: 'linked' },
        },
        linked: {
          description: 'Holds one connection, which is closed on leaving.',
          invoke: { src: 'link' },
          initial: 'connecting',
          always: [
            { guard: 'nodeIsDown', target: 'waiting' },
            { guard: 'nodeIsDraining', target: 'waiting' },
          ],
          on: {
            linkLost: { target: 'backingOff', actions: 'noteHubError' },
            reconnect: { guard: 'nodeTakesWork', target: 'linked', reenter: true },
          },
          states: {
            connecting: {
              description: 'Opens the socket, which does not yet prove that the key is right.',
              on: { linkOpened: { target: 'registering' } },
              after: { replyTimeout: { target: '#supervisor.hub.backingOff', actions: 'noteHubError' } },
            },
            registering: {
              description: 'Each connection must register before any other call.',
              invoke: {
                src: 'register',
                onDone: { target: 'ready', actions: 'noteHeartbeat' },
                onError: { target: '#supervisor.hub.backingOff', actions: 'noteHubError' },
              },
              after: { replyTimeout: { target: '#supervisor.hub.backingOff', actions: 'noteHubError' } },
            },
            ready: {
              description:
                'Registered. The link stays up while the node stops, so that a late push can still be refused.',
              entry: 'releaseEvents',
              exit: 'holdEvents',
              initial: 'resting',
              on: { stop: {} },
              always: { guard: 'nodeHasStopped', target: '#supervisor.hub.closed' },
              states: {
                resting: {
                  description:
                    'Between heartbeats. A refused report starts one early, to check the registration.',
                  after: { heartbeatInterval: { target: 'beating' } },
                  on: { reportRefused: { target: 'beating' } },
                },
                beating: {
                  description: 'A heartbeat can queue behind reports, so a reply to any of those counts too.',
                  invoke: {
                    src: 'heartbeat',
                    onDone: { target: 'resting', actions: ['noteHeartbeat', 'forgetFailures'] },
                    onError: { target: '#supervisor.hub.backingOff', actions: 'noteHubError' },
                  },
                  on: { reportTaken: { target: 'resting', actions: ['noteHeartbeat', 'forgetFailures'] } },
                  after: { replyTimeout: { target: '#supervisor.hub.backingOff', actions: 'noteHubError' } },
                },
              },
            },
          },
        },
        backingOff: {
          description: 'Whatever ended the link, another try follows, for ever, after a capped delay.',
          entry: ['planRetry', 'logHubError'],
          exit: 'forgetRetry',
          always: { guard: 'nodeIsStopping', target: 'closed' },
          after: { retryDelay: { target: 'linked' } },
          on: { reconnect: { target: 'linked' } },
        },
        closed: { description: 'No socket is left. Unsent reports are still in the journal.', type: 'final' },
      },
    },
  },
})

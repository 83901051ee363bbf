/**
 * The node as a whole. The `node` region takes work; the `hub` region keeps the link to the hub, and
 * lets the event buffer drain into it. It stores nothing, so XState's own interpreter runs it.
 */
import { assign, fromCallback, fromPromise, setup, stateIn } from 'xstate'
import { delayAfter, spread } from './backoff.ts'

export interface SupervisorInput {
  /** Epoch ms. */
  readonly now: () => number
  /** From 0 up to 1. */
  readonly random: () => number
}

export interface SupervisorContext extends SupervisorInput {
  /** Why the last recovery failed, until one succeeds. */
  readonly problem?: unknown
  readonly heartbeatIntervalMs: number
  /** Links lost since one last lived to see a heartbeat. */
  readonly failures: number
  readonly retryDelayMs: number
  readonly nextRetryAt?: number
  readonly lastHeartbeatAt?: number
  /** Why the hub is not joined, until it is. */
  readonly hubError?: unknown
}

export type SupervisorEvent =
  | { readonly type: 'stop' }
  | { readonly type: 'hubConfigured'; readonly heartbeatIntervalMs: number }
  | { readonly type: 'hubMisconfigured'; readonly error: string }
  | { readonly type: 'linkOpened' }
  | { readonly type: 'linkLost'; readonly error: unknown }
  | { readonly type: 'reportTaken' }
  | { readonly type: 'reportRefused' }
  | { readonly type: 'reconnect' }

const RETRY = { firstMs: 250, longestMs: 5000 }

const unprovided = fromPromise<void>(() => Promise.reject(new Error('the runtime provides this actor')))

export const supervisorMachine = setup({
  types: { context: {} as SupervisorContext, events: {} as SupervisorEvent, input: {} as SupervisorInput },
  actors: {
    recover: unprovided,
    drain: unprovided,
    link: fromCallback(() => {}),
    register: unprovided,
    heartbeat: unprovided,
  },
  delays: {
    recoveryRetry: 2000,
    replyTimeout: 8000,
    heartbeatInterval: ({ context }) => context.heartbeatIntervalMs,
    retryDelay: ({ context }) => context.retryDelayMs,
  },
  guards: {
    nodeIsRunning: stateIn({ node: 'running' }),
    nodeIsDraining: stateIn({ node: 'draining' }),
    nodeHasStopped: stateIn({ node: 'stopped' }),
  },
  actions: {
    noteProblem: assign(({ event }) => ({ problem: 'error' in event ? event.error : undefined })),
    clearProblem: assign({ problem: undefined }),
    noteSettings: assign(({ event }) =>
      event.type === 'hubConfigured' ? { heartbeatIntervalMs: event.heartbeatIntervalMs } : {},
    ),
    noteHubError: assign(({ event }) => ({
      hubError: 'error' in event ? event.error : 'the hub did not answer in time',
    })),
    noteHeartbeat: assign(({ context }) => ({ lastHeartbeatAt: context.now(), hubError: undefined })),
    forgetFailures: assign({ failures: 0 }),
    planRetry: assign(({ context: { failures, now, random } }) => {
      const retryDelayMs = spread(delayAfter(failures, RETRY), random)
      return { failures: failures + 1, retryDelayMs, nextRetryAt: now() + retryDelayMs }
    }),
    forgetRetry: assign({ nextRetryAt: undefined }),
    // The runtime provides these.
    releaseEvents: () => {},
    holdEvents: () => {},
    logHubError: () => {},
  },
}).createMachine({
  id: 'supervisor',
  context: ({ input }) => ({ ...input, heartbeatIntervalMs: 0, failures: 0, retryDelayMs: 0 }),
  type: 'parallel',
  states: {
    node: {
      description: 'The journal and the conversations.',
      initial: 'recovering',
      states: {
        recovering: {
          description:
            'Opens the journal and loads every conversation that has an open task. Intake is refused.',
          invoke: {
            src: 'recover',
            onDone: { target: 'running', actions: 'clearProblem' },
            onError: { target: 'refusing', actions: 'noteProblem' },
          },
          on: { stop: { target: 'draining' } },
        },
        refusing: {
          description:
            'The journal is lost, locked, damaged or out of reach. Intake is refused until it is mended.',
          after: { recoveryRetry: { target: 'recovering' } },
          on: { stop: { target: 'draining' } },
        },
        running: {
          description: 'Takes work. Conversations are loaded as they are needed, and leave once at rest.',
          on: { stop: { target: 'draining' } },
        },
        draining: {
          description:
            'Unloads every conversation, then closes the journal, even one that is still being opened.',
          invoke: { src: 'drain', onDone: { target: 'stopped' }, onError: { target: 'stopped' } },
        },
        stopped: { description: 'No agent or timer is left.', type: 'final' },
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
          description: 'The hub never sends a task twice, so the node stays offline until it can store one.',
          always: { guard: 'nodeIsRunning', target: 'linked' },
        },
        linked: {
          description: 'Holds one connection, which is closed on leaving.',
          invoke: { src: 'link' },
          initial: 'connecting',
          on: {
            linkLost: { target: 'backingOff', actions: 'noteHubError' },
            reconnect: { guard: 'nodeIsRunning', target: 'linked', reenter: true },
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
              description: 'Registered. It outlasts the drain, so that a last push still gets its refusal.',
              entry: 'releaseEvents',
              exit: 'holdEvents',
              initial: 'resting',
              on: { stop: {} },
              always: { guard: 'nodeHasStopped', target: '#supervisor.hub.closed' },
              states: {
                resting: {
                  description: 'Between heartbeats. A refused report casts doubt on the registration.',
                  after: { heartbeatInterval: { target: 'beating' } },
                  on: { reportRefused: { target: 'beating' } },
                },
                beating: {
                  description: 'A heartbeat waits behind earlier reports, so their replies count as its own.',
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
          always: { guard: 'nodeIsDraining', target: 'closed' },
          after: { retryDelay: { target: 'linked' } },
          on: { reconnect: { target: 'linked' } },
        },
        closed: { description: 'No socket is left. Unsent reports are still in the journal.', type: 'final' },
      },
    },
  },
})

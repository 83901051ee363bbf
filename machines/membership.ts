/**
 * A replica's membership of the cluster, in three parallel regions:
 * - `lease` keeps the replica's row in the database alive. All its leases expire with that row.
 * - `contact` says whether the database is reachable, and so whether the replica can take work.
 * - `claims` says whether it takes on conversations that have no owner.
 *
 * A beat is one round of renewing the row and then sweeping, which removes the rows of silent replicas. An
 * incarnation is the time from one joining until the lease lapses or the replica leaves. The machine stores
 * nothing, so XState's own interpreter runs it.
 */
import { assign, cancel, enqueueActions, setup, stateIn } from 'xstate'
import { errorOf, outputOf, unprovided } from './invoked.ts'
import { Refusal } from './refusal.ts'

export interface MembershipInput {
  readonly leaseMs: number
  /** A monotonic clock, in ms. */
  readonly elapsed: () => number
}

export interface MembershipContext extends MembershipInput {
  /** The replica gets a new id each time it joins, so it can never renew a lease that it has lost. */
  readonly replicaId: string
  /** When the latest request to join or renew was sent, on the `elapsed` clock. */
  readonly askedAt: number
  /** The replicas that the last sweep found, and any that have said since that they left. */
  readonly replicas: readonly string[]
  readonly sweeps: number
  /** Why the replica cannot take work. Cleared when a whole beat succeeds. */
  readonly problem?: unknown
  readonly joinError?: unknown
}

export type MembershipEvent =
  | { readonly type: 'join' | 'leave' | 'expired' }
  | { readonly type: 'stopClaiming' | 'resumeClaiming' | 'stop' }
  | { readonly type: 'replicaLeft'; readonly replicaId: string }
  | { readonly type: 'leasesReleased' }
  | { readonly type: 'inboxFailed'; readonly error: unknown }

/** The share of a lease for which the replica works. The rest is time for its agents to stop before a takeover. */
const TRUSTED_SHARE = 0.8
/** Bounds how late a takeover comes after a lease ends, and how long a request waits if its notification is lost. */
const MAX_BEAT_MS = 1000
const MIN_BEATS_PER_LEASE = 5
/** Every so many sweeps, the replica polls for work that a lost notification or a failed claim has left behind. */
const SWEEPS_PER_POLL = 5

export const cutOff = () =>
  new Refusal('unavailable', 'the node cannot take work: it could not renew its leases in PostgreSQL')

export const membershipMachine = setup({
  types: { context: {} as MembershipContext, events: {} as MembershipEvent, input: {} as MembershipInput },
  actors: {
    /** Resolves to the replica's new id. */
    join: unprovided<string>(),
    /** Resolves to `false` if the replica has been removed. */
    renew: unprovided<boolean>(),
    /** Resolves to the replicas that remain. */
    sweep: unprovided<readonly string[]>(),
    leave: unprovided<void>(),
  },
  delays: { beatInterval: ({ context }) => Math.min(MAX_BEAT_MS, context.leaseMs / MIN_BEATS_PER_LEASE) },
  guards: {
    wasRemoved: ({ event }) => !outputOf<boolean>(event),
    isPollDue: ({ context: { problem, replicas, sweeps }, event }) =>
      problem !== undefined ||
      (sweeps + 1) % SWEEPS_PER_POLL === 0 ||
      replicas.some((id) => !outputOf<readonly string[]>(event).includes(id)),
    hasProblem: ({ context }) => context.problem !== undefined,
    hasNoProblem: ({ context }) => context.problem === undefined,
    isMember: stateIn({ lease: 'member' }),
  },
  actions: {
    noteAsking: assign({ askedAt: ({ context }) => context.elapsed() }),
    noteJoined: assign(({ event }) => ({ replicaId: outputOf<string>(event), joinError: undefined })),
    noteJoinError: assign(({ event }) => ({ joinError: errorOf(event) })),
    // The lease is counted from before the request was sent, so this clock need not agree with the database's.
    extendTrust: enqueueActions(({ context: { askedAt, leaseMs, elapsed }, enqueue }) => {
      const delay = Math.max(askedAt + leaseMs * TRUSTED_SHARE - elapsed(), 0)
      enqueue.cancel('expiry')
      enqueue.raise({ type: 'expired' }, { id: 'expiry', delay })
    }),
    endTrust: cancel('expiry'),
    noteSweep: assign(({ context, event }) => ({
      replicas: outputOf<readonly string[]>(event),
      sweeps: context.sweeps + 1,
      problem: undefined,
    })),
    // The replica that left may have joined after the last sweep. Listing it makes the next sweep notice
    // that it has gone.
    noteLeaver: assign(({ context, event }) =>
      event.type === 'replicaLeft' ? { replicas: [...context.replicas, event.replicaId] } : {},
    ),
    noteFailure: assign(({ event }) => ({ problem: errorOf(event) })),
    noteLapse: assign(({ context }) => ({ problem: context.problem ?? cutOff() })),
    // The runtime provides these.
    beginIncarnation: () => {},
    endIncarnation: () => {},
    interruptFollowers: () => {},
    failRequests: () => {},
    collectInbox: () => {},
    poll: () => {},
    reportVacancy: () => {},
    reportLapse: () => {},
    reportRejoin: () => {},
  },
}).createMachine({
  id: 'membership',
  context: ({ input }) => ({ ...input, replicaId: '', askedAt: 0, replicas: [], sweeps: 0 }),
  type: 'parallel',
  states: {
    lease: {
      description: "The replica's row in the database. Every lease that it holds lasts as long as that row.",
      initial: 'outside',
      states: {
        outside: {
          description: 'The journal is not open. The replica has no lease and no timer.',
          on: { join: { target: 'joining' } },
        },
        joining: {
          description: 'Adds its row. If that fails the journal does not open, and the supervisor retries.',
          entry: 'noteAsking',
          invoke: {
            src: 'join',
            onDone: { target: 'member', actions: 'noteJoined' },
            onError: { target: 'outside', actions: 'noteJoinError' },
          },
        },
        member: {
          description:
            'Holds leases, and works under them until four fifths of a lease have passed since the last renewal.',
          entry: ['extendTrust', 'beginIncarnation'],
          exit: 'endTrust',
          initial: 'sweeping',
          on: {
            expired: { target: 'lapsed' },
            leave: { target: 'leaving' },
            inboxFailed: { actions: ['noteFailure', 'failRequests'] },
          },
          states: {
            sweeping: {
              description: 'Removes the replicas that have fallen silent, which frees their leases.',
              invoke: {
                src: 'sweep',
                onDone: [
                  { guard: 'isPollDue', target: 'resting', actions: ['noteSweep', 'collectInbox', 'poll'] },
                  { target: 'resting', actions: ['noteSweep', 'collectInbox'] },
                ],
                onError: { target: 'resting', actions: ['noteFailure', 'failRequests'] },
              },
              on: { replicaLeft: { target: 'sweeping', reenter: true, actions: 'noteLeaver' } },
            },
            resting: {
              description: 'Between beats. The next beat starts early if another replica leaves.',
              after: { beatInterval: { target: 'renewing' } },
              on: { replicaLeft: { target: 'renewing', actions: 'noteLeaver' } },
            },
            renewing: {
              description:
                'Renews its row. If that fails, its agents keep working until the lease is nearly over.',
              entry: 'noteAsking',
              invoke: {
                src: 'renew',
                onDone: [
                  { guard: 'wasRemoved', target: '#membership.lease.lapsed' },
                  { target: 'sweeping', actions: 'extendTrust' },
                ],
                onError: { target: 'resting', actions: ['noteFailure', 'failRequests'] },
              },
              on: { replicaLeft: { actions: 'noteLeaver' } },
            },
          },
        },
        lapsed: {
          description: 'Others may soon have its leases, so everything that worked under them is stopped.',
          entry: ['noteLapse', 'interruptFollowers', 'endIncarnation'],
          initial: 'waiting',
          on: { leave: { target: 'leaving' } },
          states: {
            waiting: {
              description: 'Has no lease. It tries to join again at each beat, for ever.',
              after: { beatInterval: { target: 'rejoining' } },
            },
            rejoining: {
              description:
                'Adds a row under a new id. The old row is left to expire, as agents may still be stopping.',
              entry: 'noteAsking',
              invoke: {
                src: 'join',
                onDone: { target: '#membership.lease.member', actions: 'noteJoined' },
                onError: { target: 'waiting', actions: 'noteFailure' },
              },
            },
          },
        },
        leaving: {
          description: 'Removes its row, which hands everything over at once. Failing that, the row expires.',
          entry: 'endIncarnation',
          invoke: { src: 'leave', onDone: { target: 'outside' }, onError: { target: 'outside' } },
        },
      },
    },

    contact: {
      description: 'Whether the database is reachable. Each change is reported to the supervisor.',
      initial: 'inTouch',
      states: {
        inTouch: {
          description: 'The last beat succeeded.',
          always: { guard: 'hasProblem', target: 'outOfTouch', actions: 'reportLapse' },
        },
        outOfTouch: {
          description: 'A beat has failed or the lease has lapsed, so the node takes no work.',
          always: { guard: 'hasNoProblem', target: 'inTouch', actions: 'reportRejoin' },
        },
      },
    },

    claims: {
      description: 'Whether the replica takes on conversations and deliveries that have no owner.',
      initial: 'claiming',
      states: {
        claiming: {
          description:
            'Claims conversations as requests arrive, and adopts those that other replicas have left.',
          on: {
            leasesReleased: { guard: 'isMember', actions: 'reportVacancy' },
            stopClaiming: { target: 'draining' },
            stop: { target: 'stopped' },
          },
        },
        draining: {
          description:
            'Serves only what it holds, passes on the rest, and announces each lease that it releases.',
          on: {
            resumeClaiming: [
              { guard: 'isMember', target: 'claiming', actions: 'reportVacancy' },
              { target: 'claiming' },
            ],
            stop: { target: 'stopped' },
          },
        },
        stopped: {
          description: 'Serves and starts nothing. Requests for what it holds wait for its successor.',
        },
      },
    },
  },
})

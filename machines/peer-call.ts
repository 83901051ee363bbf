/**
 * One message to a peer, from its first send to its outcome. Every try uses the same message id. Whatever must
 * survive a restart is stored by `peer-conversation.ts`, so XState's own interpreter runs this machine.
 */
import { assign, fromCallback, fromPromise, setup } from 'xstate'
import { delayAfter } from './backoff.ts'
import type { PeerMessage, PeerOutcome, RemoteTask } from './peer-conversation.ts'

const RETRY = { firstMs: 50, longestMs: 2000 }
/** How long to retry an unreachable peer that is not known to have received the message. */
const SHORT_OUTAGE_MS = 5000
/** How long to retry once the peer has the message, or has sent `Retry-After`. Long enough for it to restart. */
const LONG_OUTAGE_MS = 60_000

export interface PeerCallInput {
  readonly message: PeerMessage
  /** The hub can lose any report and cannot cancel a task, whereas a direct A2A call has neither problem. */
  readonly isOverHub: boolean
  /** A monotonic clock, in ms. */
  readonly elapsed: () => number
  /** When the calling agent stops waiting, on the `elapsed` clock. */
  readonly deadline: number
}

/**
 * How the call ended. Without an outcome or a cancellation the message stays open, and a later call can resume
 * it.
 */
export type PeerCallEnding =
  | { readonly kind: 'outcome'; readonly outcome: PeerOutcome }
  | { readonly kind: 'error'; readonly error: unknown }
  | { readonly kind: 'unacknowledged' }
  | { readonly kind: 'givenUp'; readonly isCanceled: boolean }

export interface PeerCallContext extends PeerCallInput {
  readonly tries: number
  readonly retryDelayMs: number
  readonly outageBeganAt?: number
  /** The peer had no stream to spare, so the remaining tries poll its task. */
  readonly isPolling: boolean
  readonly ending: PeerCallEnding
}

/** What a transport reports during a try. */
export type PeerReport =
  | { readonly type: 'connected' }
  | { readonly type: 'relayed' }
  | { readonly type: 'taskSeen'; readonly task: RemoteTask }
  | { readonly type: 'authorizationNeeded'; readonly outcome: PeerOutcome }
  | { readonly type: 'outcome'; readonly outcome: PeerOutcome }
  | { readonly type: 'stillWorking' }
  | { readonly type: 'streamRefused' }
  | { readonly type: 'unreachable'; readonly error: unknown; readonly retryAfterMs?: number }
  | { readonly type: 'refused'; readonly error: unknown }

export type PeerCallEvent = PeerReport | { readonly type: 'giveUp' } | { readonly type: 'close' }

const GIVEN_UP: PeerCallEnding = { kind: 'givenUp', isCanceled: false }

const retryAfterOf = (event: PeerCallEvent) => (event.type === 'unreachable' ? event.retryAfterMs : undefined)

export const peerCallMachine = setup({
  types: { context: {} as PeerCallContext, events: {} as PeerCallEvent, input: {} as PeerCallInput },
  actors: {
    // `src/peers/call.ts` provides these.
    attempt: fromCallback(() => {}),
    cancel: fromPromise<boolean>(async () => false),
  },
  delays: {
    retryDelay: ({ context }) => context.retryDelayMs,
    quietSpell: 5000,
    acknowledgementTimeout: 30_000,
    lingerTimeout: 3000,
  },
  guards: {
    hasTask: ({ context }) => context.message.taskId !== undefined,
    tellsMore: ({ context: { message }, event }) =>
      event.type === 'taskSeen' && (!message.taskId || (!message.contextId && Boolean(event.task.contextId))),
    canCancel: ({ context }) => !context.isOverHub,
    // Without a `contextId`, the peer may be a node that keeps no conversations, which would run a repeat as new work.
    canRepeat: ({ context }) => context.isOverHub && context.message.contextId !== undefined,
    mayRetry: ({ context: { message, outageBeganAt, elapsed, deadline }, event }) => {
      const [now, retryAfterMs] = [elapsed(), retryAfterOf(event)]
      if (retryAfterMs !== undefined && now + retryAfterMs >= deadline) return false
      const isLong = message.taskId !== undefined || retryAfterMs !== undefined
      return now - (outageBeganAt ?? now) < (isLong ? LONG_OUTAGE_MS : SHORT_OUTAGE_MS)
    },
  },
  actions: {
    noteTask: assign(({ context: { message }, event }) => {
      if (event.type !== 'taskSeen') return {}
      const { taskId, contextId } = event.task
      return {
        message: { ...message, taskId: message.taskId ?? taskId, contextId: message.contextId ?? contextId },
      }
    }),
    noteOutcome: assign(({ event }) =>
      'outcome' in event ? { ending: { kind: 'outcome', outcome: event.outcome } as const } : {},
    ),
    noteError: assign(({ event }) =>
      'error' in event ? { ending: { kind: 'error', error: event.error } as const } : {},
    ),
    noteUnacknowledged: assign({ ending: { kind: 'unacknowledged' } }),
    noteGivenUp: assign({ ending: GIVEN_UP }),
    noteCancellation: assign(({ event }) => ({
      ending: { kind: 'givenUp', isCanceled: 'output' in event && event.output === true } as const,
    })),
    beginOutage: assign(({ context }) => ({ outageBeganAt: context.outageBeganAt ?? context.elapsed() })),
    endOutage: assign({ outageBeganAt: undefined }),
    switchToPolling: assign({ isPolling: true }),
    planRetry: assign(({ context: { tries }, event }) => ({
      tries: tries + 1,
      retryDelayMs: Math.max(delayAfter(tries, RETRY), retryAfterOf(event) ?? 0),
    })),
    // `src/peers/call.ts` provides this.
    storeTask: () => {},
  },
}).createMachine({
  id: 'peerCall',
  context: ({ input }) => ({ ...input, tries: 0, retryDelayMs: 0, isPolling: false, ending: GIVEN_UP }),
  initial: 'open',
  states: {
    open: {
      description: 'The message is on disk, and its outcome is awaited.',
      initial: 'trying',
      on: {
        outcome: { target: 'ended', actions: 'noteOutcome' },
        refused: { target: 'ended', actions: 'noteError' },
        giveUp: [
          { guard: 'canCancel', target: 'canceling' },
          { target: 'ended', actions: 'noteGivenUp' },
        ],
        close: { target: 'ended', actions: 'noteGivenUp' },
      },
      states: {
        trying: {
          description: 'One request to the peer is open. Leaving this state aborts it.',
          invoke: { src: 'attempt' },
          initial: 'connecting',
          on: {
            taskSeen: [
              { guard: 'tellsMore', target: '.following', actions: ['noteTask', 'storeTask', 'endOutage'] },
              { target: '.following', actions: 'endOutage' },
            ],
            streamRefused: { actions: 'switchToPolling' },
            unreachable: [
              { guard: 'mayRetry', target: 'backingOff', actions: 'beginOutage' },
              { target: '#peerCall.ended', actions: 'noteError' },
            ],
          },
          states: {
            connecting: {
              description: "Reads the peer's card, if it has one. This try has sent nothing yet.",
              on: { connected: [{ guard: 'hasTask', target: 'following' }, { target: 'sending' }] },
            },
            sending: {
              description: 'The message is on its way. The peer may have it, but has named no task.',
              on: {
                relayed: { target: 'unacknowledged' },
                giveUp: { guard: 'canCancel', target: 'lingering' },
              },
            },
            unacknowledged: {
              description: 'The hub has passed the message on, and the other node has said nothing yet.',
              after: {
                quietSpell: { guard: 'canRepeat', target: '#peerCall.open.backingOff', actions: 'endOutage' },
                acknowledgementTimeout: { target: '#peerCall.ended', actions: 'noteUnacknowledged' },
              },
            },
            following: {
              description: 'The peer has a task. Over the hub, silence may mean that its report was missed.',
              on: {
                stillWorking: { target: '#peerCall.open.backingOff' },
                authorizationNeeded: { target: 'awaitingAuthorization', actions: 'noteOutcome' },
              },
              after: {
                quietSpell: { guard: 'canRepeat', target: '#peerCall.open.backingOff', actions: 'endOutage' },
              },
            },
            awaitingAuthorization: {
              description:
                'The task needs authorization. Unless it continues by itself soon, the agent is told.',
              on: { stillWorking: { target: '#peerCall.ended' } },
              after: { quietSpell: { target: '#peerCall.ended' } },
            },
            lingering: {
              description: 'The caller has given up. The send stays open to learn which task to cancel.',
              on: {
                taskSeen: { target: '#peerCall.canceling', actions: ['noteTask', 'storeTask'] },
                unreachable: { target: '#peerCall.canceling' },
              },
              after: { lingerTimeout: { target: '#peerCall.canceling' } },
            },
          },
        },
        backingOff: {
          description: 'Between polls or tries, for at least as long as the peer asked.',
          entry: 'planRetry',
          on: { taskSeen: { guard: 'tellsMore', actions: ['noteTask', 'storeTask'] } },
          after: { retryDelay: { target: 'trying' } },
        },
      },
    },
    canceling: {
      description: "Cancels the peer's task, if one is known.",
      invoke: { src: 'cancel', onDone: { target: 'ended', actions: 'noteCancellation' } },
    },
    ended: { description: 'No request or timer is left.', type: 'final' },
  },
})

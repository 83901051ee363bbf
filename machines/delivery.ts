/**
 * Sends one task's facts to one receiver, which is the hub or a webhook. It reads the next facts, sends them,
 * and moves a stored cursor past each fact that the receiver has acknowledged. It holds a few encoded messages,
 * and never the whole task.
 *
 * The cursor is stored after the send, and losing that write only repeats a message. Nothing has to be stored
 * before an action, so XState's own interpreter runs this machine.
 */
import { and, assign, not, setup, stateIn } from 'xstate'
import { delayAfter, withJitter, type Backoff } from './backoff.ts'
import { outputOf, unprovided } from './invoked.ts'

/** Reading pauses once the queue holds this many bytes, so only the last fact in the queue can be large. */
export const READ_AHEAD_BYTES = 16_384
/** After this many failures, a message's minimal form is tried. */
const FAILURES_BEFORE_MINIMAL = 3

export interface Policy {
  /** The receiver handles messages in order, so the next may be sent before the previous one is acknowledged. */
  readonly isPipelined: boolean
  readonly backoff: Backoff
}

/** A message as a door encodes it. */
export interface Encoded<Body = unknown> {
  readonly body: Body
  /** Tried in place of a `body` that keeps failing. If this fails too, the message is given up. */
  readonly minimal?: Body
  /**
   * When a message that keeps failing is dropped. An ordinary one is dropped once its minimal form has failed.
   * A `vital` one is dropped only if the receiver has accepted other messages meanwhile, which shows that this
   * message is at fault. A `final` one is never dropped.
   */
  readonly importance?: 'vital' | 'final'
  /** Epoch ms. If a send fails after this time, the message is dropped. */
  readonly expiresAt?: number
}

export interface Outgoing extends Encoded {
  readonly bytes: number
  /** The fact that the message reports. Progress messages have none, so they cannot be read again. */
  readonly fact?: {
    readonly seq: number
    /** Which of the fact's messages this is, from 0. */
    readonly part: number
    readonly isLastPart: boolean
    readonly endsTask: boolean
  }
}

/** Where reading resumes: at the first fact after `afterSeq`, skipping that fact's first `skip` messages. */
export interface Position {
  readonly afterSeq: number
  readonly skip: number
}

export interface Batch {
  readonly messages: readonly Outgoing[]
  readonly next: Position
  /** What lies beyond `next`. */
  readonly rest: 'more' | 'nothingYet' | 'nothingEver'
}

export interface Cursor {
  /** The `seq` of the last fact that has been sent in full, or dropped. */
  readonly sentSeq: number
  readonly done: boolean
}

export interface SendFailure {
  /** Safe to log. */
  readonly problem: string
  /** The receiver rejected this particular message, so retrying is pointless. */
  readonly isRejection?: boolean
  /** How many messages the receiver has accepted so far, over all deliveries. */
  readonly takenCount?: number
}

export interface DeliveryInput extends Policy {
  /** Epoch ms. */
  readonly now: () => number
  /** Like `Math.random`. */
  readonly random: () => number
}

export interface DeliveryContext extends DeliveryInput {
  readonly next: Position
  readonly rest: Batch['rest']
  /** The receiver has asked to hear the task's open question again. */
  readonly isRepeatWanted: boolean
  /** The current read includes that repeat. */
  readonly isRepeating: boolean
  /** The messages that have been read but not yet acknowledged, oldest first. */
  readonly queue: readonly Outgoing[]
  /** How many messages at the head of the queue await their replies. */
  readonly inFlight: number
  /** How often the head of the queue has failed. */
  readonly failures: number
  readonly firstFailure?: SendFailure
  readonly retryDelayMs: number
  /** Journal errors since the last successful read. Every fifth adds a second to the retry delay. */
  readonly journalFaults: number
  readonly sentSeq: number
  /** The cursor has changed since the last save began. */
  readonly needsSaving: boolean
}

/**
 * `news`: the task has new facts. `repeat`: the receiver wants the open question again. `saveCursor`: store the cursor
 * even if it has not moved. `taken` and `failed` are the receiver's replies. They arrive in the order of the sends, so
 * each is about the head of the queue.
 */
export type DeliveryEvent =
  | { readonly type: 'news' }
  | { readonly type: 'repeat' }
  | { readonly type: 'saveCursor' }
  | { readonly type: 'taken' }
  | { readonly type: 'failed'; readonly failure: SendFailure }

export type ReadRequest = Pick<DeliveryContext, 'next' | 'isRepeating'>

export function bytesOf(queue: readonly Outgoing[]): number {
  return queue.reduce((sum, { bytes }) => sum + bytes, 0)
}

/** The body of the next message to send, or its minimal form if the full one keeps failing. */
export function nextBody({ queue, inFlight, failures }: DeliveryContext): unknown {
  const message = queue[inFlight]
  return inFlight === 0 && needsMinimal(message, failures) ? message?.minimal : message?.body
}

export function cursorOf(context: DeliveryContext): Cursor {
  return { sentSeq: context.sentSeq, done: isAllSent(context) }
}

function isAllSent({ rest, queue }: DeliveryContext): boolean {
  return rest === 'nothingEver' && queue.length === 0
}

/**
 * From the third failure on, the minimal and the full form take turns. A receiver that was refusing everything
 * may have recovered, and should then get the full form.
 */
function needsMinimal(message: Outgoing | undefined, failures: number): boolean {
  const isDue = failures >= FAILURES_BEFORE_MINIMAL && (failures - FAILURES_BEFORE_MINIMAL) % 2 === 0
  return isDue && message?.minimal !== undefined
}

function shouldGiveUp({ queue: [head], failures, firstFailure, now }: DeliveryContext, failure: SendFailure) {
  if (!head || head.importance === 'final') return false
  if (failure.isRejection || now() >= (head.expiresAt ?? Infinity)) return true
  const takesOthers = failure.takenCount !== firstFailure?.takenCount
  return needsMinimal(head, failures) && (takesOthers || head.importance !== 'vital')
}

/**
 * Whether a message may be sent before the cursor is saved. A task's ending may not: after a crash, earlier
 * messages would be sent again, and the receiver would see them after the task had ended.
 */
function mayOvertakeCursor({ isPipelined }: Policy, { fact }: Outgoing): boolean {
  return isPipelined && !(fact?.endsTask && fact.part === 0)
}

const cursorIsSaved = stateIn({ active: { cursor: 'saved' } })

export const deliveryMachine = setup({
  types: { context: {} as DeliveryContext, events: {} as DeliveryEvent, input: {} as DeliveryInput },
  actors: {
    /** Resolves to the stored cursor. If the delivery has been deleted, the cursor is `done`. */
    load: unprovided<Cursor>(),
    read: unprovided<Batch>(),
    save: unprovided<void>(),
  },
  delays: {
    journalRetry: ({ context }) => Math.min(1 + Math.floor(context.journalFaults / 5), 60) * 1000,
    retryDelay: ({ context }) => context.retryDelayMs,
  },
  guards: {
    nothingToSend: ({ event }) => outputOf<Cursor>(event).done,
    mayRead: and([
      ({ context }) => context.rest === 'more' && bytesOf(context.queue) < READ_AHEAD_BYTES,
      not(stateIn({ active: { sender: 'backingOff' } })),
    ]),
    maySendAhead: ({ context }) => {
      const message = context.queue[context.inFlight]
      return message !== undefined && mayOvertakeCursor(context, message)
    },
    maySendAlone: and([
      ({ context }) => context.queue.length > 0 && context.inFlight === 0 && !context.needsSaving,
      cursorIsSaved,
    ]),
    shouldGiveUp: ({ context, event }) => event.type === 'failed' && shouldGiveUp(context, event.failure),
    holdsHeavyFact: ({ context: { queue } }) =>
      queue.at(-1)?.fact !== undefined && bytesOf(queue) >= READ_AHEAD_BYTES,
    needsSaving: ({ context }) => context.needsSaving,
    allIsSentAndSaved: and([({ context }) => isAllSent(context) && !context.needsSaving, cursorIsSaved]),
  },
  actions: {
    adoptCursor: assign(({ event }) => {
      const { sentSeq } = outputOf<Cursor>(event)
      return { sentSeq, next: { afterSeq: sentSeq, skip: 0 } }
    }),
    noteNews: assign(({ context }) => (context.rest === 'nothingYet' ? { rest: 'more' } : {})),
    noteRepeat: assign({ isRepeatWanted: true }),
    takeUpNews: assign(({ context: { isRepeating, isRepeatWanted } }) => ({
      rest: 'nothingYet',
      isRepeating: isRepeating || isRepeatWanted,
      isRepeatWanted: false,
    })),
    enqueue: assign(({ context, event }) => {
      const { messages, next, rest } = outputOf<Batch>(event)
      const queue = [...context.queue, ...messages]
      return {
        queue,
        next,
        // The read may have missed facts that were stored during it, so a `more` that was noted meanwhile stays.
        rest: rest === 'nothingYet' ? context.rest : rest,
        isRepeating: false,
        journalFaults: 0,
        needsSaving: context.needsSaving || (rest === 'nothingEver' && queue.length === 0),
      }
    }),
    noteSent: assign({ inFlight: ({ context }) => context.inFlight + 1 }),
    advance: assign(({ context }) => {
      const [head, ...queue] = context.queue
      const sentSeq = head?.fact?.isLastPart ? head.fact.seq : context.sentSeq
      const hasMoved = sentSeq !== context.sentSeq || isAllSent({ ...context, queue })
      return {
        queue,
        sentSeq,
        inFlight: context.inFlight - 1,
        failures: 0,
        firstFailure: undefined,
        needsSaving: context.needsSaving || hasMoved,
      }
    }),
    planRetry: assign(({ context: { queue, failures, firstFailure, backoff, random }, event }) => ({
      inFlight: 0,
      failures: failures + 1,
      firstFailure: firstFailure ?? (event.type === 'failed' ? event.failure : undefined),
      retryDelayMs: needsMinimal(queue[0], failures + 1)
        ? 0
        : withJitter(delayAfter(failures, backoff), random),
    })),
    dropLastFact: assign(({ context: { queue } }) => {
      const first = queue.findIndex(({ fact }) => fact?.seq === queue.at(-1)?.fact?.seq)
      const { seq = 0, part = 0 } = queue[first]?.fact ?? {}
      return { queue: queue.slice(0, first), next: { afterSeq: seq - 1, skip: part }, rest: 'more' }
    }),
    countJournalFault: assign({ journalFaults: ({ context }) => context.journalFaults + 1 }),
    noteUnsaved: assign({ needsSaving: true }),
    noteSaving: assign({ needsSaving: false }),
    // The runtime provides these.
    sendNext: () => {},
    abandonSends: () => {},
    logRetry: () => {},
    logGivenUp: () => {},
    logJournalFault: () => {},
  },
}).createMachine({
  id: 'delivery',
  context: ({ input }) => ({
    ...input,
    next: { afterSeq: 0, skip: 0 },
    rest: 'more',
    isRepeatWanted: false,
    isRepeating: false,
    queue: [],
    inFlight: 0,
    failures: 0,
    retryDelayMs: 0,
    journalFaults: 0,
    sentSeq: 0,
    needsSaving: false,
  }),
  initial: 'loading',
  on: {
    news: { actions: 'noteNews' },
    repeat: { actions: ['noteRepeat', 'noteNews'] },
    saveCursor: { actions: 'noteUnsaved' },
  },
  states: {
    loading: {
      description:
        'Queues with other deliveries, then reads the stored cursor, which an earlier sender may have moved.',
      invoke: {
        src: 'load',
        onDone: [
          { guard: 'nothingToSend', target: 'finished' },
          { target: 'active', actions: 'adoptCursor' },
        ],
        onError: { target: 'unloaded', actions: ['countJournalFault', 'logJournalFault'] },
      },
    },
    unloaded: {
      description: 'The journal has failed, so the cursor is not known yet.',
      after: { journalRetry: { target: 'loading' } },
    },
    active: {
      description: 'Reads, sends and saves side by side.',
      type: 'parallel',
      always: { guard: 'allIsSentAndSaved', target: 'finished' },
      states: {
        reader: {
          description: 'Fills the queue from the journal.',
          initial: 'waiting',
          states: {
            waiting: {
              description: 'There are no new facts, or the queue is full, or the sender is backing off.',
              always: { guard: 'mayRead', target: 'reading' },
            },
            reading: {
              description: 'Waits until there is room to send, then reads and encodes the next facts.',
              entry: 'takeUpNews',
              invoke: {
                src: 'read',
                onDone: { target: 'waiting', actions: 'enqueue' },
                onError: { target: 'failing', actions: ['noteNews', 'countJournalFault', 'logJournalFault'] },
              },
            },
            failing: {
              description: 'The journal has failed. What is queued still goes out.',
              after: { journalRetry: { target: 'waiting' } },
            },
          },
        },
        sender: {
          description: 'Empties the queue, in order.',
          initial: 'sending',
          states: {
            sending: {
              description:
                "Sends whatever is queued. A task's last messages, and all of a webhook's, wait for the saved cursor.",
              always: [
                { guard: 'maySendAhead', actions: ['sendNext', 'noteSent'] },
                { guard: 'maySendAlone', actions: ['sendNext', 'noteSent'] },
              ],
              on: {
                taken: { actions: 'advance' },
                failed: [
                  { guard: 'shouldGiveUp', actions: ['logGivenUp', 'advance'] },
                  { target: 'backingOff', actions: ['abandonSends', 'logRetry', 'planRetry'] },
                ],
              },
            },
            backingOff: {
              description:
                'Waits to resend the failed message and all after it. A large fact is dropped from memory and read again.',
              always: { guard: 'holdsHeavyFact', actions: 'dropLastFact' },
              after: { retryDelay: { target: 'sending' } },
            },
          },
        },
        cursor: {
          description: 'Saves the cursor to the journal, one write at a time.',
          initial: 'saved',
          states: {
            saved: {
              description: 'A restart would repeat only what awaits its reply.',
              always: { guard: 'needsSaving', target: 'saving' },
            },
            saving: {
              description: 'Writes the cursor. Further moves are saved together, afterwards.',
              entry: 'noteSaving',
              invoke: {
                src: 'save',
                onDone: { target: 'saved' },
                onError: { target: 'unsaved', actions: ['countJournalFault', 'logJournalFault'] },
              },
            },
            unsaved: {
              description: 'The write has failed, so a restart would repeat more.',
              after: { journalRetry: { target: 'saving' } },
            },
          },
        },
      },
    },
    finished: {
      description: 'The receiver has been sent the end of the task, or the delivery was withdrawn.',
      type: 'final',
    },
  },
})

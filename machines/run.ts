/**
 * One prompt's work on a dsh agent, which it shares with people in the chat and with background jobs. That work can
 * take several of dsh's turns: the prompt's own, and one for each result of a subagent that the task started.
 * The machine stores nothing, so XState's own interpreter runs it.
 */
import { and, assertEvent, assign, emit, not, or, setup, stateIn } from 'xstate'
import type { TurnOutcome } from './turn.ts'

export type RunEvent =
  /** The agent has been sent the prompt, or a follow-up message from the node. */
  | { readonly type: 'messageSent' }
  /** dsh has taken up one of the task's messages. */
  | { readonly type: 'turnBegan' }
  | { readonly type: 'turnEnded' }
  /** A turn has ended this way, or the node has ended the run. Any outcome but `completed` cuts the run short. */
  | { readonly type: 'outcomeReached'; readonly outcome: TurnOutcome }
  /** dsh threw while the run was being followed or stopped, so its end cannot be waited for. */
  | { readonly type: 'agentFailed' }
  | { readonly type: 'subagentsHalted' }
  | {
      readonly type: 'inspected'
      /** One of the task's messages is queued, or one of its subagents is running. */
      readonly hasWorkLeft: boolean
      /** All of that work is queued behind a turn that a person began. */
      readonly isBehindChat: boolean
    }

/** These are emitted instead of performed as actions, so that the code which they set off sees the new state. */
type RunEffect = { readonly type: 'cancelTurn' | 'inspect' | 'haltSubagents' | 'releaseSlot' | 'reclaimSlot' }

const outcomeIs = (event: RunEvent, kind: TurnOutcome['kind']) =>
  event.type === 'outcomeReached' && event.outcome.kind === kind

export const runMachine = setup({
  types: { context: {} as { outcome: TurnOutcome }, events: {} as RunEvent, emitted: {} as RunEffect },
  guards: {
    isCompletion: ({ event }) => outcomeIs(event, 'completed'),
    isInterruption: ({ event }) => outcomeIs(event, 'interrupted'),
    wasInterrupted: ({ context }) => context.outcome.kind === 'interrupted',
    hasNoWorkLeft: ({ event }) => event.type === 'inspected' && !event.hasWorkLeft,
    isBehindChat: ({ event }) => event.type === 'inspected' && event.isBehindChat,
    isCutShort: not(stateIn({ underWay: { work: 'wanted' } })),
    isBetweenTurns: stateIn({ underWay: { turn: 'waiting' } }),
    hasSettled: and(['hasNoWorkLeft', 'isBetweenTurns']),
    // An interrupted run's agent is about to go, so the end of its turn may never be heard.
    hasWoundDown: or(['hasSettled', 'wasInterrupted']),
  },
  actions: {
    noteOutcome: assign(({ event }) => {
      assertEvent(event, 'outcomeReached')
      return { outcome: event.outcome }
    }),
    cancelTurn: emit({ type: 'cancelTurn' }),
    inspect: emit({ type: 'inspect' }),
    haltSubagents: emit({ type: 'haltSubagents' }),
    releaseSlot: emit({ type: 'releaseSlot' }),
    reclaimSlot: emit({ type: 'reclaimSlot' }),
  },
}).createMachine({
  id: 'run',
  // The outcome stays `stopped` only if no turn ever ends: a person took the prompt off the queue in dsh's chat.
  context: { outcome: { kind: 'stopped' } },
  initial: 'resting',
  // The first thing to go wrong is the outcome. Only an interruption overrides it, since the task can then go on.
  on: { outcomeReached: { guard: 'isInterruption', actions: ['noteOutcome', 'inspect'] } },
  states: {
    resting: {
      description:
        'Nothing is under way: before the prompt, and once all that followed a message has settled.',
      on: {
        messageSent: { target: 'underWay' },
        outcomeReached: [
          { guard: 'isCompletion', actions: 'noteOutcome' },
          { target: 'cutShort', actions: 'noteOutcome' },
        ],
      },
    },
    underWay: {
      description: 'A message was sent, and the work that follows from it has yet to settle.',
      type: 'parallel',
      on: { agentFailed: { target: 'cutShort' } },
      states: {
        turn: {
          description: "Whether the agent's open turn is the task's. Only then does its text count.",
          initial: 'waiting',
          states: {
            waiting: {
              description: "The agent is idle, or in another party's turn.",
              entry: 'inspect',
              initial: 'withSlot',
              on: { turnBegan: { target: 'open' } },
              states: {
                withSlot: {
                  description: 'A subagent is at work, or a message is about to be taken up.',
                  on: { inspected: { guard: 'isBehindChat', target: 'behindChat' } },
                },
                behindChat: {
                  description: "A person's turn can take any time, so the task has given up its slot.",
                  entry: 'releaseSlot',
                  exit: 'reclaimSlot',
                },
              },
            },
            open: {
              description: "The agent works on one of the task's messages.",
              always: { guard: 'isCutShort', target: 'canceling' },
              on: { turnEnded: { target: 'waiting' } },
            },
            canceling: {
              description:
                "The turn has been told to stop. So is one that a halted subagent's result begins.",
              entry: 'cancelTurn',
              on: { turnEnded: { target: 'waiting' } },
            },
          },
        },
        work: {
          description: 'Whether the work is to go on.',
          initial: 'wanted',
          states: {
            wanted: {
              description: 'Nothing has gone wrong.',
              on: {
                inspected: { guard: 'hasSettled', target: '#run.resting' },
                outcomeReached: [
                  { guard: 'isCompletion', actions: 'noteOutcome' },
                  { target: 'haltingSubagents', actions: 'noteOutcome' },
                ],
              },
            },
            haltingSubagents: {
              description: "The task's subagents are being stopped, and its queued messages withdrawn.",
              entry: ['inspect', 'haltSubagents'],
              on: { subagentsHalted: { target: 'windingDown' } },
            },
            windingDown: {
              description: 'Waits for the last turn and the last subagent to end.',
              entry: 'inspect',
              on: { inspected: { guard: 'hasWoundDown', target: '#run.cutShort' } },
            },
          },
        },
      },
    },
    cutShort: { description: 'The run was stopped, interrupted or has failed. It sends nothing more.' },
  },
})

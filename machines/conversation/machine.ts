/**
 * One conversation. The `task` region takes its tasks one at a time; the `agent` region holds the dsh
 * agent that they run on. Guards, decisions and effects are named here and defined next door.
 */
import { and, assign, setup } from 'xstate'
import { mapValues } from '../map-values.ts'
import { decisions } from './decisions.ts'
import { effects } from './effects.ts'
import type { Context, Event } from './events.ts'
import { guards, regionGuards } from './guards.ts'

export const conversationMachine = setup({
  types: { context: {} as Context, events: {} as Event, input: {} as Context },
  guards: { ...guards, ...regionGuards, taskNeedsFirstAgent: and(['taskNeedsAgent', 'wasNeverPrompted']) },
  actions: {
    ...mapValues(decisions, (decide) => assign<Context, Event, undefined, Event, never>(decide)),
    ...effects,
  },
}).createMachine({
  id: 'conversation',
  context: ({ input }) => input,
  type: 'parallel',
  states: {
    task: {
      description: 'The task at the head of the FIFO queue.',
      initial: 'idle',
      on: {
        submit: [{ guard: 'queueIsFull', actions: 'refuseFullQueue' }, { actions: 'enqueue' }],
        answer: { actions: 'refuseAnswer' },
        reset: { actions: 'refuseReset' },
        cancel: [
          { guard: 'namesCurrentTask', target: '.terminal', actions: 'cancelTask' },
          { actions: 'cancelQueuedTask' },
        ],
        output: { guard: 'turnIsCurrent', actions: 'storeOutput' },
        turnEnded: { guard: 'currentTurnWasInterrupted', target: '.terminal', actions: 'failInterrupted' },
        flushed: [
          {
            guard: 'currentTurnAsked',
            target: '.inputRequired.question',
            actions: ['saveHistoryLength', 'concludeTurn'],
          },
          { guard: 'turnIsCurrent', target: '.terminal', actions: ['saveHistoryLength', 'concludeTurn'] },
          { actions: 'saveHistoryLength' },
        ],
        flushFailed: { guard: 'turnIsCurrent', target: '.terminal', actions: 'failUnflushed' },
        settleTimedOut: { guard: 'turnIsCurrent', target: '.terminal', actions: 'failUnflushed' },
        unload: { target: '.suspended' },
        leaseLost: { target: '.suspended' },
      },
      states: {
        idle: {
          description:
            'No task is open, or the conversation was just loaded or taken over and awaits `recover`.',
          on: {
            submit: { target: 'submitted', actions: 'enqueue' },
            recover: [
              { guard: 'wasMidTurn', target: 'terminal', actions: 'failInterrupted' },
              { guard: 'wasParked', target: 'inputRequired.question' },
              { guard: 'hasTask', target: 'submitted' },
            ],
            import: { guard: 'importAddsBinding', actions: 'bind' },
            reset: { actions: 'bind' },
          },
        },
        submitted: {
          description: 'The task is on disk and next in its conversation.',
          initial: 'waitingForSlot',
          states: {
            waitingForSlot: {
              description: 'The agent has not seen the latest message, so a restart loses nothing.',
              entry: ['requestSlot', 'startQueueClock'],
              on: {
                slotGranted: { target: 'waitingForAgent', actions: ['takeSlot', 'startTurnClock'] },
                queueTimedOut: { target: '#conversation.task.terminal', actions: 'rejectUnstarted' },
              },
            },
            waitingForAgent: {
              description: 'Holds a slot while the agent is created, resumed, or finishes being evicted.',
              always: { guard: 'agentIsReady', target: '#conversation.task.working' },
              on: {
                agentUnavailable: {
                  guard: 'agentIsOpening',
                  target: '#conversation.task.terminal',
                  actions: 'failWithoutAgent',
                },
                turnTimedOut: { target: '#conversation.task.terminal', actions: 'failOverdueTurn' },
              },
            },
            waitingToContinue: {
              description: 'An approval is decided. The turn is still open, and goes on with the next slot.',
              entry: ['requestSlot', 'stopTaskClock'],
              on: {
                slotGranted: {
                  target: '#conversation.task.working',
                  actions: ['takeSlot', 'startTurnClock'],
                },
              },
            },
          },
        },
        working: {
          description: 'The agent may act. A crash from here on fails the task instead of repeating it.',
          entry: 'startWork',
          initial: 'running',
          on: {
            approvalRequested: {
              target: 'inputRequired.approval',
              actions: ['parkForApproval', 'pauseTurnClock'],
            },
            turnTimedOut: { target: 'terminal', actions: 'failOverdueTurn' },
          },
          states: {
            running: {
              description: 'Holds a slot.',
              entry: 'continueTurn',
              on: { peerCalled: { target: 'waitingOnPeer' }, peerAnswered: { actions: 'continueTurn' } },
            },
            waitingOnPeer: {
              description: 'Has lent out its slot, which the peer may need in order to answer.',
              entry: 'releaseSlot',
              on: { peerAnswered: { target: 'reclaimingSlot' } },
            },
            reclaimingSlot: {
              description: 'The peer has answered, and the turn goes on with the next slot.',
              entry: 'requestSlot',
              on: { slotGranted: { target: 'running' }, peerCalled: { target: 'waitingOnPeer' } },
            },
          },
        },
        inputRequired: {
          description: 'Parked with the turn clock paused. It has no slot, but holds the queue behind it.',
          initial: 'question',
          on: { inputTimedOut: { target: 'terminal', actions: 'failUnanswered' } },
          states: {
            question: {
              description:
                'The turn has ended and is on disk, so the question survives eviction and restart.',
              entry: ['releaseSlot', 'startInputClock'],
              on: {
                answer: {
                  guard: 'answersOpenRequest',
                  target: '#conversation.task.submitted',
                  actions: ['storeAnswer', 'resolveInput'],
                },
              },
            },
            approval: {
              description: 'The turn is open, so the agent is pinned and a restart fails the task.',
              entry: ['releaseSlot', 'startInputClock'],
              on: {
                answer: {
                  guard: 'answersOpenRequest',
                  target: '#conversation.task.submitted.waitingToContinue',
                  actions: ['storeAnswer', 'resolveInput', 'decideApproval'],
                },
                approvalWithdrawn: {
                  target: '#conversation.task.submitted.waitingToContinue',
                  actions: 'resolveInput',
                },
              },
            },
          },
        },
        terminal: {
          description:
            'Completed, failed, canceled or rejected. Keeps its slot until the agent has let go of it.',
          entry: 'stopTaskClock',
          always: [
            { guard: 'canDequeue', target: 'submitted', actions: 'releaseSlot', description: 'dequeue' },
            { guard: 'agentHasSettled', target: 'idle', actions: 'releaseSlot' },
          ],
        },
        suspended: {
          description:
            'Unloading, or no longer the owner. Nothing more is recorded, so the next load sees what a crash would leave.',
          entry: ['stopTaskClock', 'releaseSlot'],
          on: {
            submit: { actions: 'refuseWhileSuspended' },
            answer: { actions: 'refuseWhileSuspended' },
            cancel: { actions: 'refuseWhileSuspended' },
            import: { actions: 'refuseWhileSuspended' },
            reset: { actions: 'refuseWhileSuspended' },
            '*': {},
          },
        },
      },
    },

    agent: {
      description: "The dsh agent on the conversation's session. There is never more than one.",
      initial: 'cold',
      states: {
        cold: {
          description: 'No agent is held.',
          always: [
            { guard: 'taskNeedsFirstAgent', target: 'opening.creating' },
            { guard: 'taskNeedsAgent', target: 'opening.resuming' },
          ],
        },
        opening: {
          description: 'An agent is on its way. Whatever happens meanwhile, its handle will need disposing.',
          entry: 'openAgent',
          initial: 'creating',
          on: {
            agentOpened: { target: 'live' },
            agentUnavailable: [
              { guard: 'historyIsAtFault', target: 'historyUnavailable' },
              { target: 'cold' },
            ],
            unload: { target: 'disposingDuringCreate' },
            agentLost: { target: 'disposingDuringCreate' },
            leaseLost: { target: 'disposingDuringCreate' },
            reset: { guard: 'taskIsIdle', target: 'disposingDuringCreate' },
          },
          states: {
            creating: { description: 'The session was never prompted, so it may be made anew.' },
            resuming: { description: 'The session holds history, and must be found whole.' },
          },
        },
        disposingDuringCreate: {
          description:
            'The agent on its way is no longer wanted. Waits for the late handle in order to close it.',
          on: { agentOpened: { target: 'evicting' }, agentUnavailable: { target: 'cold' } },
        },
        historyUnavailable: {
          description: 'The session is missing or damaged. The binding stays, and each new task tries again.',
          always: { guard: 'taskNeedsAgent', target: 'cold' },
        },
        live: {
          description: 'An agent is held.',
          initial: 'ready',
          on: {
            unload: { target: 'evicting' },
            leaseLost: { target: 'evicting' },
            agentLost: { actions: 'noteAgentLost' },
          },
          states: {
            ready: {
              description: 'Between turns, and kept for the task that is about to run.',
              always: [
                { guard: 'taskIsWorking', target: 'inTurn' },
                { guard: 'hasNoRunnableWork', target: 'idle' },
              ],
              on: { agentLost: { target: '#conversation.agent.evicting' } },
            },
            idle: {
              description: 'Nothing can run. This is the only state from which an agent is evicted.',
              entry: 'startIdleClock',
              exit: 'stopAgentClock',
              always: { guard: 'hasRunnableWork', target: 'ready' },
              on: {
                evict: { target: '#conversation.agent.evicting' },
                agentLost: { target: '#conversation.agent.evicting' },
                reset: { guard: 'taskIsIdle', target: '#conversation.agent.evicting' },
              },
            },
            inTurn: {
              description: "Works on the current task's prompt.",
              entry: ['noteTurn', 'runTurn'],
              always: { guard: 'taskHasEnded', target: 'settling.stopping' },
              on: {
                turnEnded: [
                  { guard: 'wasInterrupted', target: '#conversation.agent.evicting' },
                  { target: 'settling.flushing', actions: 'noteTurnEnd' },
                ],
              },
            },
            settling: {
              description: 'The turn is being brought to rest. An agent that takes too long is disposed.',
              entry: 'startSettleClock',
              exit: 'stopAgentClock',
              initial: 'stopping',
              on: { settleTimedOut: { target: '#conversation.agent.evicting' } },
              states: {
                stopping: {
                  description: 'The task ended before its turn did.',
                  entry: 'stopTurn',
                  on: {
                    turnEnded: [
                      { guard: 'wasInterrupted', target: '#conversation.agent.evicting' },
                      { target: 'flushing' },
                    ],
                  },
                },
                flushing: {
                  description: 'The turn is over, but counts only once dsh has it on disk.',
                  entry: 'flushSession',
                  on: {
                    flushed: [
                      { guard: 'agentWasLost', target: '#conversation.agent.evicting' },
                      { target: '#conversation.agent.live.ready', actions: 'forgetTurn' },
                    ],
                    flushFailed: { target: '#conversation.agent.evicting' },
                  },
                },
              },
            },
          },
        },
        evicting: {
          description:
            'The agent is being disposed. A task that arrives now waits, then resumes the session.',
          entry: ['forgetTurn', 'disposeAgent'],
          on: { agentDisposed: { target: 'cold' } },
        },
      },
    },
  },
})

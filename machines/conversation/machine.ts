/**
 * One conversation. The `task` region takes its tasks one at a time; the `agent` region holds the dsh
 * agent that they run on; `mode` says whether work may start. Guards, decisions and effects are named here and
 * defined in the files of those names.
 */
import { and, assign, not, or, setup } from 'xstate'
import { mapValues } from '../map-values.ts'
import { decisions } from './decisions.ts'
import { effects } from './effects.ts'
import type { Context, Event } from './events.ts'
import { guards, regionGuards } from './guards.ts'

export const conversationMachine = setup({
  types: { context: {} as Context, events: {} as Event, input: {} as Context },
  guards: {
    ...guards,
    ...regionGuards,
    taskNeedsFirstAgent: and(['taskNeedsAgent', 'wasNeverPrompted']),
    // A turn that is still acting must go on during a drain, or it would never reach a checkpoint at which it can pause.
    mustPause: and(['isPaused', 'taskIsHeldBack']),
    mayGoOn: not('mustPause'),
    mayWaitOnPeer: and(['turnWaitsOnPeer', 'mayGoOn']),
    pausesAtPeer: and(['isPaused', 'turnOnlyWaitsOnPeers']),
    approvalHoldsUpDrain: and(['isPaused', 'wasActing']),
    approvalWouldHoldUpDrain: and(['isPaused', 'turnIsCurrent', 'approvalNeedsItsTurn']),
    chatIsFree: not('turnWaitsForChat'),
    mustGiveWay: and(['slotIsWanted', not('isPaused')]),
    acceptsReset: and(['hasNoTask', not('taskIsSuspended'), not('isBeingErased')]),
    canErase: and(['isBeingErased', 'agentHasSettled']),
    agentIsGone: or(['agentIsCold', 'historyIsUnavailable']),
    openFailedForNow: and(['agentIsOpening', 'mayRetryOpen']),
  },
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
      initial: 'loaded',
      on: {
        submit: [
          { guard: 'isBeingErased', actions: 'refuseWhileErasing' },
          { guard: 'queueIsFull', actions: 'refuseFullQueue' },
          { actions: 'enqueue' },
        ],
        answer: { actions: 'refuseAnswer' },
        import: { guard: 'importAddsBinding', actions: 'bind' },
        reset: [
          { guard: 'isBeingErased', actions: 'refuseWhileErasing' },
          { guard: 'hasNoTask', actions: 'bind' },
          { actions: 'refuseReset' },
        ],
        erase: [
          { guard: 'mayErase', target: '.terminal', actions: 'beginErasure' },
          { actions: 'refuseErasure' },
        ],
        cancel: [
          { guard: 'namesCurrentTask', target: '.terminal', actions: 'cancelTask' },
          { actions: 'cancelQueuedTask' },
        ],
        output: { guard: 'turnIsCurrent', actions: 'storeOutput' },
        peerCalled: { guard: 'turnIsCurrent', actions: 'notePeerCall' },
        peerAnswered: { guard: 'turnIsCurrent', actions: 'notePeerAnswer' },
        chatWaitBegan: { guard: 'turnIsCurrent', actions: 'noteChatWait' },
        chatWaitEnded: { guard: 'turnIsCurrent', actions: ['noteWait', 'forgetChatWait'] },
        usageSpent: { actions: 'saveUsage' },
        stepFinished: { guard: 'turnIsCurrent', actions: 'saveStep' },
        checkpoint: { guard: 'turnIsCurrent', actions: 'noteWait' },
        slotWanted: { guard: 'turnIsCurrent', actions: 'noteWait' },
        turnEnded: [
          {
            guard: 'interruptedTurnCanContinue',
            target: '.submitted.backingOff',
            actions: 'saveInterruption',
          },
          { guard: 'currentTurnWasInterrupted', target: '.terminal', actions: 'failInterrupted' },
        ],
        flushed: [
          {
            guard: 'currentTurnAsked',
            target: '.inputRequired.question',
            actions: ['saveHistoryLength', 'concludeTurn'],
          },
          { guard: 'turnIsCurrent', target: '.terminal', actions: ['saveHistoryLength', 'concludeTurn'] },
          { actions: 'saveHistoryLength' },
        ],
        flushFailed: [
          { guard: 'flushFailedForNow', target: '.submitted.backingOff', actions: 'saveInterruption' },
          { guard: 'flushFailureMayPass', target: '.terminal', actions: 'failInterrupted' },
          { guard: 'turnIsCurrent', target: '.terminal', actions: 'failUnflushed' },
        ],
        settleTimedOut: { guard: 'turnIsCurrent', target: '.terminal', actions: 'failUnflushed' },
        unload: { target: '.suspended' },
        leaseLost: { target: '.suspended' },
      },
      states: {
        loaded: {
          description:
            'Read from the journal. Nothing starts or times out before `recover`, so repairs need no running node.',
          on: {
            recover: [
              { guard: 'isBeingErased', target: 'erasing' },
              { guard: 'canContinue', target: 'submitted', actions: 'saveInterruption' },
              { guard: 'wasActing', target: 'terminal', actions: 'failInterrupted' },
              { guard: 'awaitsApproval', target: 'inputRequired.approval' },
              { guard: 'awaitsAnswer', target: 'inputRequired.question' },
              { guard: 'hasTask', target: 'submitted' },
              { target: 'idle' },
            ],
            submit: { actions: 'refuseWhileLoading' },
            answer: { actions: 'refuseWhileLoading' },
            cancel: [{ guard: 'namesCurrentTask', actions: 'cancelTask' }, { actions: 'cancelQueuedTask' }],
          },
        },
        idle: {
          description: 'No task is open.',
          on: { submit: { target: 'submitted', actions: 'enqueue' } },
        },
        submitted: {
          description: 'The task is on disk and next in its conversation, or waits to go on with its turn.',
          entry: 'haltTurnClock',
          initial: 'waitingForSlot',
          always: [
            { guard: 'wasErased', target: 'terminal', actions: 'failErased' },
            { guard: 'agentNeverOpened', target: 'terminal', actions: 'failNeverOpened' },
            { guard: 'agentNeverClosed', target: 'terminal', actions: 'failNeverClosed' },
            { guard: 'mayWaitOnPeer', target: 'working.waitingOnPeer' },
          ],
          on: {
            approvalRequested: [
              { guard: 'approvalWouldHoldUpDrain', actions: ['noteWait', 'postponeApproval'] },
              {
                guard: 'turnIsCurrent',
                target: 'inputRequired.approval',
                actions: ['noteWait', 'parkForApproval'],
              },
            ],
          },
          states: {
            waitingForSlot: {
              description: 'Waits for its share of the concurrency limit.',
              entry: ['requestSlot', 'startQueueClock'],
              always: { guard: 'mustPause', target: 'paused' },
              on: {
                slotGranted: { target: 'waitingForAgent', actions: 'stopTaskClock' },
                queueTimedOut: [
                  { guard: 'wasOwedSlot', actions: 'restartQueueClock' },
                  { target: '#conversation.task.terminal', actions: 'rejectUnstarted' },
                ],
              },
            },
            waitingForAgent: {
              description: 'Holds a slot while the agent is created, resumed, or finishes being evicted.',
              always: [
                { guard: 'mustPause', target: 'paused' },
                { guard: 'agentIsReady', target: '#conversation.task.working' },
                { guard: 'turnIsCurrent', target: '#conversation.task.working' },
              ],
              on: {
                agentUnavailable: [
                  { guard: 'openFailedForNow', target: 'backingOff' },
                  {
                    guard: 'agentIsOpening',
                    target: '#conversation.task.terminal',
                    actions: 'failWithoutAgent',
                  },
                ],
              },
            },
            backingOff: {
              description:
                'The agent was lost, or could not be opened for a reason that may pass. Holds no slot.',
              entry: ['releaseSlot', 'startRetryClock', 'countFailedOpen'],
              on: { retryDue: { target: 'waitingForSlot' } },
            },
            waitingForChat: {
              description:
                "The task's message is queued behind a turn that a person began in dsh's chat. It has no slot.",
              entry: ['releaseSlot', 'startChatClock'],
              always: { guard: 'chatIsFree', target: 'waitingForSlot', actions: 'endChatHold' },
              on: { inputTimedOut: { target: '#conversation.task.terminal', actions: 'failBehindChat' } },
            },
            paused: {
              description:
                'Not started, or held at a checkpoint. It has no slot and no clock, and can be unloaded with no harm.',
              entry: ['releaseSlot', 'stopTaskClock'],
              always: { guard: 'mayGoOn', target: 'waitingForSlot' },
            },
          },
        },
        working: {
          description: 'The agent may act. After a crash, a new turn goes on from what its session shows.',
          entry: ['startWork', 'resumeTurnClock', 'startTurnClock', 'forgetFailedOpens'],
          initial: 'running',
          on: {
            checkpoint: [
              { guard: 'isPaused', target: 'submitted.paused', actions: ['noteWait', 'savePause'] },
              { guard: 'taskAwaitsSlot', actions: 'noteWait' },
              { actions: ['noteWait', 'continueTurn'] },
            ],
            slotWanted: [
              { guard: 'taskAwaitsSlot', actions: 'noteWait' },
              { actions: ['noteWait', 'continueTurn'] },
            ],
            turnClockTicked: { actions: ['saveTimeWorked', 'startTurnClock'] },
            approvalRequested: [
              {
                guard: 'approvalWouldHoldUpDrain',
                target: 'submitted',
                actions: ['noteWait', 'saveTimeWorked', 'releaseSlot', 'postponeApproval'],
              },
              { target: 'inputRequired.approval', actions: ['noteWait', 'parkForApproval'] },
            ],
            turnTimedOut: { target: 'terminal', actions: 'failOverdueTurn' },
          },
          states: {
            running: {
              description:
                'Holds a slot. While its caller is over its share, the turn gives it up at its next step.',
              entry: 'continueTurn',
              always: [
                { guard: 'turnWaitsOnPeer', target: 'waitingOnPeer' },
                {
                  guard: 'turnWaitsForChat',
                  target: '#conversation.task.submitted.waitingForChat',
                  actions: 'beginChatHold',
                },
              ],
              on: {
                checkpoint: {
                  guard: 'mustGiveWay',
                  target: '#conversation.task.submitted.waitingForSlot',
                  actions: ['noteWait', 'savePause', 'releaseSlot'],
                },
                slotWanted: {
                  guard: 'mustGiveWay',
                  target: '#conversation.task.submitted.waitingForSlot',
                  actions: ['noteWait', 'saveTimeWorked', 'releaseSlot'],
                },
              },
            },
            waitingOnPeer: {
              description: 'Has lent out its slot, which a peer may need in order to answer.',
              entry: ['releaseSlot', 'continueTurn'],
              always: {
                guard: 'pausesAtPeer',
                target: '#conversation.task.submitted.paused',
                actions: 'savePause',
              },
              on: {
                peerAnswered: [
                  {
                    guard: 'isLastPeerCall',
                    target: 'reclaimingSlot',
                    actions: 'notePeerAnswer',
                  },
                  { actions: ['notePeerAnswer', 'continueTurn'] },
                ],
              },
            },
            reclaimingSlot: {
              description: 'Every peer has answered, and the turn goes on with the next slot.',
              entry: 'requestSlot',
              always: { guard: 'turnWaitsOnPeer', target: 'waitingOnPeer' },
              on: { slotGranted: { target: 'running' } },
            },
          },
        },
        inputRequired: {
          description: 'Parked with the turn clock paused. It has no slot, but holds the queue behind it.',
          entry: 'haltTurnClock',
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
              description:
                'One call is held back. If the agent goes meanwhile, a yes runs that call in a new turn.',
              entry: ['releaseSlot', 'startInputClock'],
              always: {
                guard: 'approvalHoldsUpDrain',
                target: '#conversation.task.submitted',
                actions: ['resolveInput', 'postponeApproval'],
              },
              on: {
                answer: [
                  { guard: 'answerIsUnclear', actions: ['storeAnswer', 'askAgain', 'startInputClock'] },
                  {
                    guard: 'answersOpenRequest',
                    target: '#conversation.task.submitted',
                    actions: ['storeAnswer', 'resolveApproval', 'decideApproval'],
                  },
                ],
                approvalWithdrawn: {
                  target: '#conversation.task.submitted',
                  actions: 'resolveInput',
                },
              },
            },
          },
        },
        terminal: {
          description:
            'Completed, failed, canceled or rejected. Keeps its slot until the agent has let go of it.',
          entry: ['stopTaskClock', 'haltTurnClock', 'forgetFailedOpens'],
          always: [
            { guard: 'canErase', target: 'erasing', actions: 'releaseSlot' },
            { guard: 'canDequeue', target: 'submitted', actions: 'releaseSlot', description: 'dequeue' },
            { guard: 'agentHasSettled', target: 'idle', actions: 'releaseSlot' },
          ],
        },
        erasing: {
          description:
            'The erasure is on disk and every task has ended. Each load comes here until it is finished.',
          initial: 'notifying',
          on: { erase: {} },
          states: {
            notifying: {
              description: 'Those who follow the tasks have a moment to hear of their end.',
              entry: 'startGraceClock',
              on: { graceEnded: { target: 'waitingForAgent' } },
            },
            waitingForAgent: {
              description: 'An agent that is still held could write its session again.',
              always: { guard: 'agentIsGone', target: 'removing' },
            },
            removing: {
              description:
                'Tasks, sessions and files are being removed. A failure unloads the conversation, as any fault does.',
              entry: 'removeContent',
              on: { contentRemoved: { target: '#conversation.task.idle', actions: 'finishErasure' } },
            },
          },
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
            erase: { actions: 'refuseWhileSuspended' },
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
          entry: ['openAgent', 'startOpenClock'],
          initial: 'creating',
          on: {
            agentOpened: { target: 'live', actions: 'stopAgentClock' },
            openTimedOut: { target: 'unresponsive.opening' },
            agentUnavailable: [
              { guard: 'historyIsAtFault', target: 'historyUnavailable', actions: 'stopAgentClock' },
              { target: 'cold', actions: 'stopAgentClock' },
            ],
            unload: { target: 'disposingDuringCreate' },
            agentLost: { target: 'disposingDuringCreate' },
            leaseLost: { target: 'disposingDuringCreate' },
            reset: { guard: 'acceptsReset', target: 'disposingDuringCreate' },
          },
          states: {
            creating: { description: 'The session was never prompted, so it may be made anew.' },
            resuming: { description: 'The session holds history, and must be found whole.' },
          },
        },
        disposingDuringCreate: {
          description:
            'The agent on its way is no longer wanted. Waits for the late handle in order to close it.',
          on: {
            agentOpened: { target: 'evicting' },
            agentUnavailable: { target: 'cold', actions: 'stopAgentClock' },
            openTimedOut: { target: 'unresponsive.opening' },
          },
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
            reset: { guard: 'acceptsReset', target: 'evicting' },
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
              description: 'Nothing can run, so the agent can be evicted.',
              entry: 'startIdleClock',
              exit: 'stopAgentClock',
              always: [
                { guard: 'taskIsErasing', target: '#conversation.agent.evicting' },
                { guard: 'hasRunnableWork', target: 'ready' },
              ],
              on: {
                evict: { target: '#conversation.agent.evicting' },
                agentLost: { target: '#conversation.agent.evicting' },
              },
            },
            inTurn: {
              description: "Works on the current task's prompt.",
              entry: ['noteTurn', 'runTurn'],
              initial: 'needed',
              always: { guard: 'taskHasEnded', target: 'settling.stopping' },
              on: {
                turnEnded: [
                  { guard: 'wasInterrupted', target: '#conversation.agent.evicting' },
                  { target: 'settling.flushing', actions: 'noteTurnEnd' },
                ],
              },
              states: {
                needed: {
                  description: 'The turn is at work, or is about to go on.',
                  always: { guard: 'turnIsParked', target: 'parked' },
                },
                parked: {
                  description:
                    'The turn waits for an approval that does not need it, so the agent can be evicted.',
                  entry: 'startIdleClock',
                  exit: 'stopAgentClock',
                  always: { guard: 'turnIsNotParked', target: 'needed' },
                  on: { evict: { target: '#conversation.agent.evicting' } },
                },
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
          entry: ['forgetTurn', 'disposeAgent', 'startCloseClock'],
          on: {
            agentDisposed: { target: 'cold', actions: 'stopAgentClock' },
            closeTimedOut: { target: 'unresponsive.closing' },
          },
        },
        unresponsive: {
          description:
            'dsh has missed a deadline. The session can have no second agent, so tasks fail at once.',
          initial: 'opening',
          on: { reset: { guard: 'acceptsReset', target: 'cold', actions: 'abandonAgent' } },
          states: {
            opening: {
              description: 'The agent may still come, and is then closed.',
              on: {
                agentOpened: { target: '#conversation.agent.evicting' },
                agentUnavailable: { target: '#conversation.agent.cold' },
              },
            },
            closing: {
              description: 'The agent may still go.',
              on: { agentDisposed: { target: '#conversation.agent.cold' } },
            },
          },
        },
      },
    },

    mode: {
      description: 'Whether work may start. Messages, answers and cancellations are stored either way.',
      initial: 'active',
      states: {
        active: { description: 'Tasks run.', on: { pause: { target: 'paused' } } },
        paused: {
          description: 'No task starts, and a running turn is held at its next checkpoint.',
          on: { unpause: { target: 'active' } },
        },
      },
    },
  },
})

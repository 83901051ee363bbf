/** The node as a whole. It stores nothing, so XState's own interpreter runs it. */
import { assign, fromPromise, setup } from 'xstate'

export interface SupervisorContext {
  /** Why the last recovery failed, until one succeeds. */
  readonly problem?: unknown
}

const unprovided = fromPromise<void>(() => Promise.reject(new Error('the runtime provides this actor')))

export const supervisorMachine = setup({
  types: { context: {} as SupervisorContext, events: {} as { type: 'stop' } },
  actors: { recover: unprovided, drain: unprovided },
  delays: { recoveryRetry: 2000 },
  actions: {
    noteProblem: assign(({ event }) => ({ problem: 'error' in event ? event.error : undefined })),
    clearProblem: assign({ problem: undefined }),
  },
}).createMachine({
  id: 'supervisor',
  context: {},
  initial: 'recovering',
  states: {
    recovering: {
      description: 'Opens the journal and loads every conversation that has an open task. Intake is refused.',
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
    stopped: { description: 'No agent, timer or connection is left.', type: 'final' },
  },
})

/** Draining takes a node out of service, so the command line has it and the panel does not. */
import type { DrainOutcome } from '../runtime/supervisor/supervisor.ts'
import type { Core } from './core.ts'
import * as requests from './requests.ts'

export interface Draining {
  /** Resolves once stopping is harmless. `withTimeout` waits for `agent.drainTimeoutMs` at most. */
  drain(request: { withTimeout?: boolean }): Promise<{ outcome: DrainOutcome }>
  cancelDrain(): Promise<{ outcome: 'cancelled' }>
}

export function createDraining(core: Core): Draining {
  return {
    drain: async (request) => ({ outcome: await core.drain(requests.drainRequest(request)) }),
    async cancelDrain() {
      core.cancelDrain()
      return { outcome: 'cancelled' }
    },
  }
}

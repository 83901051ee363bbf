/** Draining takes a node out of service, so the command line has it and the panel does not. */
import type { DrainBlocker } from '../runtime/conversation/drain-grace.ts'
import type { DrainOutcome } from '../runtime/supervisor/supervisor.ts'
import type { Core } from './core.ts'
import * as requests from './requests.ts'

export interface Draining {
  /** Resolves once stopping is harmless. `withTimeout` waits for `agent.drainTimeoutMs` at most, and then names what is left. */
  drain(request: { withTimeout?: boolean }): Promise<{ outcome: DrainOutcome; blockers: DrainBlocker[] }>
  cancelDrain(): Promise<{ outcome: 'cancelled' }>
}

export function createDraining(core: Core): Draining {
  return {
    async drain(request) {
      const outcome = await core.drain(requests.drainRequest(request))
      return { outcome, blockers: core.drainBlockers }
    },
    async cancelDrain() {
      core.cancelDrain()
      return { outcome: 'cancelled' }
    },
  }
}

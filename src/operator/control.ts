/** All that the command line can do, whether over a running node's socket or on a stopped node's journal. */
import type { Log } from '../common/log.ts'
import type { Operator } from './api.ts'
import type { Core } from './core.ts'
import { createDraining, type Draining } from './draining.ts'
import { createErasures, type Erasures } from './erasure.ts'
import { createRepairs, type Repairs, type Sessions } from './repairs.ts'
import { createSending, type Sending } from './sending.ts'
import { createUsageReport, type UsageReport } from './usage.ts'

export type Control = Operator & Sending & Repairs & Draining & UsageReport & Erasures

export function createControl(operator: Operator, core: Core, sessions: Sessions, log: Log): Control {
  return {
    ...operator,
    ...createSending(core),
    ...createRepairs(core, sessions, log),
    ...createDraining(core),
    ...createUsageReport(core),
    ...createErasures(core, log),
  }
}

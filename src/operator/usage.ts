/** Reports each caller's tasks and tokens. It reads the daily totals, which retention and erasure leave as they are. */
import { DAY_MS, dayOf, totalTokens } from '../../machines/usage.ts'
import type { Usage } from '../../machines/vocabulary.ts'
import { nameOfAgent } from '../common/agents.ts'
import type { DailyUsage } from '../journal/usage.ts'
import type { Core } from './core.ts'
import * as requests from './requests.ts'

export interface UsageFilter {
  /** Dates in UTC, both included. */
  readonly since?: string
  readonly until?: string
  /** A caller's id, such as `ci`, or the same with its door, such as `a2a:ci`. */
  readonly caller?: string
  readonly agent?: string
}

export interface UsageRow extends Usage {
  readonly day: string
  readonly caller: string
  readonly agent: string
  readonly tasks: number
  /** The tokens that count towards a budget. */
  readonly totalTokens: number
}

export interface UsageReport {
  usage(filter?: UsageFilter): Promise<UsageRow[]>
}

export function createUsageReport(core: Core): UsageReport {
  return {
    async usage(filter) {
      const { since = '1970-01-01', until = '9999-12-31', caller, agent } = requests.usageFilter(filter)
      const found = await core.journal.usage.between(dayOf(Date.parse(since)), dayOf(Date.parse(until)))
      return found
        .map(rowOf)
        .filter((row) => agent === undefined || row.agent === agent)
        .filter((row) => caller === undefined || [row.caller, idIn(row.caller)].includes(caller))
    },
  }
}

function rowOf({ day, principal, agent, ...counts }: DailyUsage): UsageRow {
  return {
    day: new Date(day * DAY_MS).toISOString().slice(0, 10),
    caller: principal,
    agent: nameOfAgent(agent || undefined),
    ...counts,
    totalTokens: totalTokens(counts),
  }
}

function idIn(principal: string): string {
  return principal.slice(principal.indexOf(':') + 1)
}

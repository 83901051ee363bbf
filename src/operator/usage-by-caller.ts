/** Each caller's recent usage beside its daily budget, for the panel. */
import { addUsage, DAY_MS, dayOf, NO_TOKENS, totalTokens } from '../../machines/usage.ts'
import type { Caller, Usage } from '../../machines/vocabulary.ts'
import { runtimeSettingsOf, type Config } from '../config/config.ts'
import type { DailyUsage } from '../journal/usage.ts'
import type { CallerUsage, UsageByCaller } from './api.ts'
import type { Core } from './core.ts'
import * as requests from './requests.ts'

/** An identity provider can have any number of subjects. `dsh-a2a-node usage` lists them all. */
const MAX_CALLERS = 200

export async function readUsageByCaller(
  core: Core,
  config: Config,
  now: number,
  request: unknown,
): Promise<UsageByCaller> {
  const { days } = requests.periodRequest(request)
  const today = dayOf(now)
  const found = Map.groupBy(await core.journal.usage.between(today - days + 1, today), (row) => row.principal)
  // A client's budget is worth seeing before it has used any.
  const budgeted = config.auth.clients.filter((client) => client.maxTokensPerDay).map(({ id }) => `a2a:${id}`)
  const { maxTokensPerDayOf } = runtimeSettingsOf(config)

  const callers = [...new Set([...found.keys(), ...budgeted])].map((principal): CallerUsage => {
    const [door, ...name] = principal.split(':')
    const caller = { door: door as Caller['door'], id: name.join(':') }
    const rows = found.get(principal) ?? []
    const limit = maxTokensPerDayOf(caller)
    const used = sumOf(rows.filter(({ day }) => day === today)).totalTokens
    return { ...caller, ...sumOf(rows), budget: limit ? { used, limit } : undefined }
  })
  callers.sort((a, b) => shareOf(b) - shareOf(a) || b.totalTokens - a.totalTokens)
  return {
    callers: callers.slice(0, MAX_CALLERS),
    omitted: Math.max(callers.length - MAX_CALLERS, 0),
    renewsAt: (today + 1) * DAY_MS,
    maxTokensPerTask: config.agent.maxTokensPerTask,
  }
}

function sumOf(rows: readonly DailyUsage[]) {
  const usage = rows.reduce((sum: Usage, row) => addUsage(sum, row) ?? sum, NO_TOKENS)
  return { ...usage, tasks: rows.reduce((sum, row) => sum + row.tasks, 0), totalTokens: totalTokens(usage) }
}

function shareOf({ budget }: CallerUsage): number {
  return budget ? budget.used / budget.limit : 0
}

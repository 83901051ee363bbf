/** Tasks and tokens by caller, agent and day. The totals grow in the transaction of each fact, and are never reduced. */
import { sql } from 'kysely'
import type { Recorded } from '../../machines/facts.ts'
import { addUsage, dayOf, NO_TOKENS, totalTokens } from '../../machines/usage.ts'
import { principalOf, type Caller, type Usage } from '../../machines/vocabulary.ts'
import { decodeFact, type FactRow } from './codec/facts.ts'
import { prepare, type Database, type Statement } from './database.ts'
import { UnreadableRecord } from './errors.ts'

const FACTS_PER_PAGE = 1000

export interface DailyUsage extends Usage {
  readonly principal: string
  /** In UTC, counted from 1970. */
  readonly day: number
  /** Empty for the default agent. */
  readonly agent: string
  /** How many tasks were accepted that day. */
  readonly tasks: number
}

export interface UsageStore {
  /** What the caller has used that day, under all its tenants and of all agents. */
  tokensOn(day: number, caller: Caller): Promise<number>
  /** The totals from the first day to the last, inclusive, in order of day, caller and agent. */
  between(firstDay: number, lastDay: number): Promise<DailyUsage[]>
}

export function usageStore(database: Database): UsageStore {
  const rows = database.build
    .selectFrom('daily_usage')
    .select(['principal', 'day', 'agent', 'tasks'])
    .select(['input_tokens as inputTokens', 'cache_read_tokens as cacheReadTokens'])
    .select(['output_tokens as outputTokens', 'reasoning_tokens as reasoningTokens'])
  const ofCaller = prepare(({ principal, day }: Pick<DailyUsage, 'principal' | 'day'>) =>
    rows.where('principal', '=', principal).where('day', '=', day),
  )
  return {
    async tokensOn(day, caller) {
      const found = await database.read(ofCaller({ principal: JSON.stringify(principalOf(caller)), day }))
      return found.reduce((sum, row) => sum + totalTokens(row), 0)
    },
    async between(firstDay, lastDay) {
      const query = rows.where('day', '>=', firstDay).where('day', '<=', lastDay)
      const found = await database.read(query.orderBy('day').orderBy('principal').orderBy('agent').compile())
      return found.map((row) => ({ ...row, principal: JSON.parse(row.principal) as string }))
    },
  }
}

/** Returns a function that gives the statements which add a new fact to the totals. */
export function usageCounter(database: Database): (fact: Recorded) => Statement[] {
  const add = addition(database)
  return (fact) => {
    const share = 'caller' in fact && shareOf(fact, fact.caller)
    return share ? [add(share)] : []
  }
}

/** Format 1 kept no totals. These statements count the tasks that it still has. */
export async function countFormat1(database: Database): Promise<Statement[]> {
  const totals = new Map<string, DailyUsage>()
  let task: { id: string; caller: Caller } | undefined
  for await (const row of factsWithUsage(database)) {
    const fact = decodeIfReadable(row)
    if (fact?.type === 'taskAccepted') task = { id: row.subject, caller: fact.caller }
    const share = fact && task?.id === row.subject && shareOf(fact, task.caller)
    if (!share) continue
    const key = `${share.day} ${share.principal}`
    const before = totals.get(key)
    totals.set(key, { ...share, ...addUsage(before, share), tasks: (before?.tasks ?? 0) + share.tasks })
  }
  return [...totals.values()].map(addition(database))
}

function shareOf(fact: Recorded, caller: Caller): DailyUsage | undefined {
  const key = { principal: principalOf(caller), day: dayOf(fact.at), agent: caller.agent ?? '' }
  if (fact.type === 'taskAccepted') return { ...key, ...NO_TOKENS, tasks: 1 }
  return 'usage' in fact && fact.usage ? { ...key, ...fact.usage, tasks: 0 } : undefined
}

function addition({ build }: Database): (share: DailyUsage) => Statement {
  const counts = ['tasks', 'input_tokens', 'cache_read_tokens', 'output_tokens', 'reasoning_tokens']
  const sums = counts.map((name) => [name, sql`daily_usage.${sql.ref(name)} + excluded.${sql.ref(name)}`])
  const add = prepare(
    (share: DailyUsage) =>
      build
        .insertInto('daily_usage')
        .values({
          principal: share.principal,
          day: share.day,
          agent: share.agent,
          tasks: share.tasks,
          input_tokens: share.inputTokens,
          cache_read_tokens: share.cacheReadTokens,
          output_tokens: share.outputTokens,
          reasoning_tokens: share.reasoningTokens,
        })
        .onConflict((conflict) =>
          conflict.columns(['principal', 'day', 'agent']).doUpdateSet(Object.fromEntries(sums)),
        ),
    { isContended: true },
  )
  return (share) => add({ ...share, principal: JSON.stringify(share.principal) })
}

/** The facts of format 1 that count towards the totals, task by task. Each task's acceptance comes first. */
async function* factsWithUsage(database: Database): AsyncGenerator<FactRow> {
  const pageAfter = prepare(({ subject, seq }: { subject: string; seq: number }) =>
    database.build
      .selectFrom('facts')
      .select(['subject', 'seq', 'body'])
      .where('type', 'in', ['taskAccepted', 'inputRequested', 'taskEnded'])
      .where((eb) => eb(eb.refTuple('subject', 'seq'), '>', eb.tuple(subject, seq)))
      .orderBy('subject')
      .orderBy('seq')
      .limit(FACTS_PER_PAGE),
  )
  for (let last: { subject: string; seq: number } | undefined = { subject: '', seq: 0 }; last;) {
    const page: (FactRow & { seq: number })[] = await database.read(pageAfter(last))
    yield* page
    last = page[FACTS_PER_PAGE - 1]
  }
}

/** One damaged fact must not keep the journal from opening. */
function decodeIfReadable(row: FactRow): Recorded | undefined {
  try {
    return decodeFact(row)
  } catch (error) {
    if (error instanceof UnreadableRecord) return undefined
    throw error
  }
}

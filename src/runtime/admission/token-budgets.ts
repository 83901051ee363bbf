/** The limits on tokens. They are judged by what the journal holds, so they outlast restarts and span replicas. */
import { budgetExceeded } from '../../../machines/failures.ts'
import { Refusal } from '../../../machines/refusal.ts'
import { DAY_MS, dayOf } from '../../../machines/usage.ts'
import type { Caller, Failure } from '../../../machines/vocabulary.ts'
import type { Clock } from '../../common/clock.ts'
import type { Journal } from '../../journal/journal.ts'
import { unavailable } from '../errors.ts'

export interface BudgetSettings {
  readonly maxTokensPerDayOf?: (caller: Caller) => number | null | undefined
  readonly maxTokensPerTaskOf?: (caller: Caller) => number | null | undefined
}

export class TokenBudgets {
  readonly #settings: BudgetSettings
  readonly #clock: Clock
  readonly #journal: () => Journal

  constructor(settings: BudgetSettings, clock: Clock, journal: () => Journal) {
    this.#settings = settings
    this.#clock = clock
    this.#journal = journal
  }

  /** Refuses a new task of a caller who has no tokens left today. */
  async admit(caller: Caller): Promise<void> {
    const spent = await this.#spentDay(caller)
    if (spent) throw new Refusal('overBudget', spent.failure.message, { retryAfterMs: spent.retryAfterMs })
  }

  /**
   * Why a task that has used `taskTokens` may make no further model call, if it may not.
   * `recorded` resolves once the journal has the tokens of the task's earlier calls.
   */
  async check(caller: Caller, taskTokens: number, recorded: Promise<void>): Promise<Failure | undefined> {
    const limit = this.#settings.maxTokensPerTaskOf?.(caller)
    if (limit && taskTokens >= limit)
      return budgetExceeded(`the task has used ${taskTokens} tokens, and a task may use ${limit}`)
    return (await this.#spentDay(caller, recorded))?.failure
  }

  /** The failure for a caller who has used up today's tokens. Without a daily budget, nothing is read or awaited. */
  async #spentDay(caller: Caller, recorded?: Promise<void>) {
    const limit = this.#settings.maxTokensPerDayOf?.(caller)
    if (!limit) return undefined
    await recorded
    const now = this.#clock.now()
    const used = await this.#journal()
      .usage.tokensOn(dayOf(now), caller)
      .catch((error: unknown) => Promise.reject(unavailable(error)))
    if (used < limit) return undefined
    const renewal = new Date((dayOf(now) + 1) * DAY_MS)
    return {
      failure: budgetExceeded(
        `the caller has used ${used} tokens today, and may use ${limit} a day. Return at ${renewal.toISOString()}`,
      ),
      retryAfterMs: renewal.getTime() - now,
    }
  }
}

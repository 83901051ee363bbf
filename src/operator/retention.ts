/** `store.retentionDays` and `store.conversationRetentionDays`: each sweeps at the start, and at intervals after. */
import { TERMINAL_STATES } from '../../machines/vocabulary.ts'
import type { Clock } from '../common/clock.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { Config } from '../config/config.ts'
import type { Settings } from '../config/settings.ts'
import type { Journal, TaskCursor } from '../journal/journal.ts'
import type { Core } from './core.ts'
import { eraseIdleSince } from './erasure.ts'

const DAY_MS = 86_400_000
const HOUR_MS = 3_600_000

interface Sweep {
  /** What it removes, for the log. */
  readonly subject: string
  readonly everyMs: number
  days(config: Config): number | null
  /** Resolves to how many it removed. */
  run(before: number, signal: AbortSignal): Promise<number>
}

/** Starts, restarts and stops the sweeps as the settings change. */
export function keepRetention(core: Core, settings: Settings, clock: Clock, log: Log): { close(): void } {
  const sweeps: Sweep[] = [
    {
      subject: 'old tasks',
      everyMs: HOUR_MS,
      days: ({ store }) => store.retentionDays,
      run: (before, signal) => removeEndedBefore(core.journal, before, signal),
    },
    {
      subject: 'idle conversations',
      // A sweep that erases anything ends with a scrub, which reads much of the journal.
      everyMs: DAY_MS,
      days: ({ store }) => store.conversationRetentionDays,
      run: (before, signal) => eraseIdleSince(core, before, clock.now(), log, signal),
    },
  ]
  const stops = sweeps.map((sweep) =>
    settings.follow(
      (config) => sweep.days(config),
      (days) => (days === null ? undefined : repeat(sweep, days, clock, log)),
    ),
  )
  return { close: () => stops.forEach((stop) => stop()) }
}

function repeat(sweep: Sweep, days: number, clock: Clock, log: Log): () => void {
  const closed = new AbortController()
  let cancelTimer = clock.after(0, () => void run())

  async function run(): Promise<void> {
    let delayMs = sweep.everyMs
    try {
      const removed = await sweep.run(clock.now() - days * DAY_MS, closed.signal)
      if (removed > 0) log.info(`removed ${sweep.subject}`, { removed, retentionDays: days })
    } catch (error) {
      if (!closed.signal.aborted)
        log.warn(`could not remove ${sweep.subject}`, { error: describeError(error) })
      delayMs = HOUR_MS
    }
    if (!closed.signal.aborted) cancelTimer = clock.after(delayMs, () => void run())
  }

  return () => {
    closed.abort()
    cancelTimer()
  }
}

export async function removeEndedBefore(
  journal: Journal,
  before: number,
  signal?: AbortSignal,
): Promise<number> {
  let removed = 0
  for (const state of TERMINAL_STATES) {
    let after: TaskCursor | undefined
    do {
      signal?.throwIfAborted()
      const batch = await journal.prune(state, before, after)
      removed += batch.removed
      after = batch.next
      // A batch that removes nothing waits for no write, and would hold the event loop.
      await new Promise(setImmediate)
    } while (after)
  }
  return removed
}

/** `store.retentionDays`: removes old finished tasks at the start, and every hour after. */
import { TERMINAL_STATES } from '../../machines/vocabulary.ts'
import type { Clock } from '../common/clock.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { Settings } from '../config/settings.ts'
import type { Journal, TaskCursor } from '../journal/journal.ts'
import type { Core } from './core.ts'

const DAY_MS = 86_400_000
const SWEEP_EVERY_MS = 3_600_000

/** Starts, restarts and stops the sweeps as the setting changes. */
export function keepRetention(core: Core, settings: Settings, clock: Clock, log: Log): { close(): void } {
  const close = settings.follow(
    ({ store }) => store.retentionDays,
    (days) => (days === null ? undefined : startRetention(core, days, clock, log)),
  )
  return { close }
}

function startRetention(core: Core, days: number, clock: Clock, log: Log): () => void {
  const closed = new AbortController()
  let cancelTimer = clock.after(0, () => void sweep())

  async function sweep(): Promise<void> {
    try {
      const removed = await removeEndedBefore(core.journal, clock.now() - days * DAY_MS, closed.signal)
      if (removed > 0) log.info('removed old tasks', { removed, retentionDays: days })
    } catch (error) {
      if (!closed.signal.aborted) log.warn('could not remove old tasks', { error: describeError(error) })
    }
    if (!closed.signal.aborted) cancelTimer = clock.after(SWEEP_EVERY_MS, () => void sweep())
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

/** Keeps the search index up to date in the background, so that a search seldom has much to index first. */
import type { Clock } from '../common/clock.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { Core } from './core.ts'

/** While tasks keep ending, there is one batch in each such pause, so that indexing takes little time from them. */
const PAUSE_WHILE_BUSY_MS = 1000
const PAUSE_WHILE_IDLE_MS = 5
const RETRY_MS = 60_000

/** An idle node whose index is complete has no timer. */
export function keepIndexing(core: Core, clock: Clock, log: Log): { close(): void } {
  const closed = new AbortController()
  let taskEnded = Promise.withResolvers<void>()
  let endedTasks = 0
  const stopListening = core.feed.onFact(({ type }) => {
    if (type !== 'taskEnded') return
    endedTasks++
    taskEnded.resolve()
  })
  let cancelPause = () => {}
  const pause = (ms: number) => new Promise<void>((resolve) => (cancelPause = clock.after(ms, resolve)))

  async function run(): Promise<void> {
    for (let pauseMs = PAUSE_WHILE_BUSY_MS; !closed.signal.aborted;) {
      const endedBefore = endedTasks
      await pause(pauseMs)
      taskEnded = Promise.withResolvers()
      try {
        if (!(await core.journal.search.indexBatch())) await taskEnded.promise
        pauseMs = endedTasks > endedBefore ? PAUSE_WHILE_BUSY_MS : PAUSE_WHILE_IDLE_MS
      } catch (error) {
        if (!closed.signal.aborted)
          log.warn('could not index tasks for search', { error: describeError(error) })
        pauseMs = RETRY_MS
      }
    }
  }

  void run()
  return {
    close() {
      closed.abort()
      stopListening()
      cancelPause()
    },
  }
}

import type { Recorded, TaskFact } from '../../machines/facts.ts'
import { taskNotFound } from '../../machines/refusal.ts'
import { advanceTask, type Task, type TaskUpdate } from '../../machines/task.ts'
import { isTerminal } from '../../machines/vocabulary.ts'
import { weigh } from '../common/weigh.ts'
import { unavailable } from './errors.ts'
import type { TaskListener } from './feed.ts'
import type { Services } from './services.ts'

/** The most facts held for one follower. One that falls further behind reads from the journal instead. */
const MAX_BUFFERED_FACTS = 64
/** Facts from the feed are shared by all followers. Those from the journal are one follower's own, so it keeps this much. */
const MAX_PAGE_BYTES = 16 * 1024
const FIRST_PAGE_SIZE = 8

/**
 * Yields every fact of a task after `from`, in order and once, up to its end or until `signal` aborts.
 * It is pulled, so a slow reader holds nobody up. `isCurrent` says that nothing is stored after `from`.
 */
export async function* follow(
  { feed, journal }: Services,
  from: Task,
  isCurrent: () => boolean,
  signal?: AbortSignal,
  keep: (task: Task) => Task = (task) => task,
): AsyncGenerator<TaskUpdate, void> {
  const inbox = new Inbox(isCurrent())
  const stopListening = feed.onTask(from.id, inbox)
  signal?.addEventListener('abort', inbox.wake)
  let task = from
  /** The read begins at the fact that was seen last, so finding nothing means that the task has been erased. */
  async function readJournal(limit: number) {
    const page = await journal().tasks.facts(task.id, task.seq - 1, limit + 1)
    if (page.length === 0) throw taskNotFound()
    return page.filter(({ seq }) => seq > task.seq).slice(0, limit)
  }
  try {
    while (!isTerminal(task.state) && !signal?.aborted) {
      for (const fact of await inbox.take(readJournal)) {
        if (fact.seq <= task.seq || isTerminal(task.state)) continue
        task = advanceTask(keep(task), fact)
        yield { fact, task }
      }
    }
  } catch (error) {
    throw unavailable(error)
  } finally {
    stopListening()
    signal?.removeEventListener('abort', inbox.wake)
  }
}

class Inbox implements TaskListener {
  #facts: Recorded<TaskFact>[] = []
  /** The next facts must come from the journal, so none are held meanwhile. */
  #isBehind: boolean
  #pageSize = FIRST_PAGE_SIZE
  #error: Error | undefined
  #resume: (() => void) | undefined

  constructor(isCurrent: boolean) {
    this.#isBehind = !isCurrent
  }

  readonly wake = (): void => this.#resume?.()

  fact(fact: Recorded<TaskFact>): void {
    if (this.#isBehind || this.#facts.length === MAX_BUFFERED_FACTS) return this.catchUp()
    this.#facts.push(fact)
    this.wake()
  }

  catchUp(): void {
    this.#isBehind = true
    this.#facts = []
    this.wake()
  }

  interrupt(error: Error): void {
    this.#error = error
    this.wake()
  }

  /** The next facts, which may overlap the ones before. None, if it had to wait. */
  async take(readJournal: (limit: number) => Promise<Recorded<TaskFact>[]>): Promise<Recorded<TaskFact>[]> {
    if (this.#isBehind) {
      // Cleared first: whatever is stored during the read is then either in it or in `#facts`.
      this.#isBehind = false
      const page = await readJournal(this.#pageSize)
      const kept = lightStartOf(page)
      if (kept.length < page.length || page.length === this.#pageSize) {
        this.#pageSize = Math.min(2 * kept.length, MAX_BUFFERED_FACTS)
        this.catchUp()
      }
      return kept
    }
    if (this.#facts.length > 0) return this.#facts.splice(0)
    if (this.#error) throw this.#error
    await new Promise<void>((resolve) => (this.#resume = resolve))
    return []
  }
}

/** Never empty unless the page is. */
function lightStartOf(page: Recorded<TaskFact>[]): Recorded<TaskFact>[] {
  let bytes = 0
  const last = page.findIndex((fact) => (bytes += weigh(fact)) >= MAX_PAGE_BYTES)
  return last === -1 ? page : page.slice(0, last + 1)
}

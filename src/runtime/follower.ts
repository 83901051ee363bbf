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
/**
 * The most that one follower keeps of a read from the journal. Facts from the feed need no such limit: followers share
 * them.
 */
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
  const buffer = new FactBuffer(isCurrent())
  const stopListening = feed.onTask(from.id, buffer)
  signal?.addEventListener('abort', buffer.wake)
  let task = from
  /** The read begins at the fact that was seen last, so finding nothing means that the task has been erased. */
  async function readJournal(limit: number) {
    const page = await journal().tasks.facts(task.id, task.seq - 1, limit + 1)
    if (page.length === 0) throw taskNotFound()
    return page.filter(({ seq }) => seq > task.seq).slice(0, limit)
  }
  try {
    while (!isTerminal(task.state) && !signal?.aborted) {
      for (const fact of await buffer.take(readJournal)) {
        if (fact.seq <= task.seq || isTerminal(task.state)) continue
        task = advanceTask(keep(task), fact)
        yield { fact, task }
      }
    }
  } catch (error) {
    throw unavailable(error)
  } finally {
    stopListening()
    signal?.removeEventListener('abort', buffer.wake)
  }
}

class FactBuffer implements TaskListener {
  #facts: Recorded<TaskFact>[] = []
  /** The follower must read its next facts from the journal, so none are buffered meanwhile. */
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

  /**
   * Resolves to the next facts, which may overlap earlier ones. After a wait it resolves to none, and is called again.
   */
  async take(readJournal: (limit: number) => Promise<Recorded<TaskFact>[]>): Promise<Recorded<TaskFact>[]> {
    if (this.#isBehind) {
      // The flag is cleared before the read, so a fact that is stored meanwhile is either read or buffered.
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

/** The first facts of the page, up to about `MAX_PAGE_BYTES`. At least one is kept. */
function lightStartOf(page: Recorded<TaskFact>[]): Recorded<TaskFact>[] {
  let bytes = 0
  const last = page.findIndex((fact) => (bytes += weigh(fact)) >= MAX_PAGE_BYTES)
  return last === -1 ? page : page.slice(0, last + 1)
}

/**
 * Caches the tasks that deliveries are reading. All of a task's deliveries share one copy, which the feed
 * keeps current, so an event costs no more as its task grows. The cache is bounded in bytes, and an
 * evicted task is read again.
 */
import type { Recorded, TaskFact } from '../../../machines/facts.ts'
import type { TaskId } from '../../../machines/ids.ts'
import { advanceTask, type Task, type TaskUpdate } from '../../../machines/task.ts'
import { weigh } from '../../common/weigh.ts'
import { HEAP_SHARES } from '../admission/heap.ts'
import type { TaskListener } from '../feed.ts'
import type { Services } from '../services.ts'

const PAGE = 64
/** After a fault the journal is read again this much later, since a write with an unknown outcome may still land. */
const LOOK_AGAIN_MS = 1000

/** Tells a reader that its task has new facts. `fact` is given only if there is exactly one. */
type OnNews = (fact?: Recorded<TaskFact>) => void

interface UpdatePage {
  /** The task just before the updates. Absent if they begin with its acceptance. */
  readonly before?: Task
  readonly updates: readonly TaskUpdate[]
  readonly hasMore: boolean
}

export interface TaskReader {
  /** Resolves to nothing if the task is no longer stored. */
  after(seq: number): Promise<UpdatePage | undefined>
  close(): void
}

export class TaskCache {
  readonly #services: Services
  readonly #byTask = new Map<TaskId, CachedTask>()
  /** When each task that has anything in memory was last used, as a count of uses. */
  readonly #usedAt = new Map<CachedTask, number>()
  #uses = 0
  #bytes = 0

  constructor(services: Services) {
    this.#services = services
  }

  open(taskId: TaskId, onNews: OnNews): TaskReader {
    const cached: CachedTask =
      this.#byTask.get(taskId) ??
      new CachedTask(taskId, this.#services, (change) => this.#resized(cached, change))
    this.#byTask.set(taskId, cached)
    cached.readers.set(onNews, 0)
    return {
      after: (seq) => cached.after(seq, onNews),
      close: () => {
        if (!cached.readers.delete(onNews) || cached.readers.size > 0) return
        this.#byTask.delete(taskId)
        cached.close()
      },
    }
  }

  #resized(cached: CachedTask, change: number): void {
    this.#bytes += change
    if (cached.bytes === 0) return void this.#usedAt.delete(cached)
    this.#usedAt.set(cached, ++this.#uses)
    while (this.#bytes > HEAP_SHARES.deliveryTasks && this.#usedAt.size > 1)
      this.#leastWorthKeeping()?.empty()
  }

  /**
   * Picks the task to evict by weight as well as age, so that one caller's heavy tasks go before anyone's light ones.
   */
  #leastWorthKeeping(): CachedTask | undefined {
    let worst: CachedTask | undefined
    let highestCost = 0
    for (const [cached, usedAt] of this.#usedAt) {
      const cost = cached.bytes * (this.#uses - usedAt)
      if (cost > highestCost) [worst, highestCost] = [cached, cost]
    }
    return worst
  }
}

class CachedTask implements TaskListener {
  /** Each reader, and the `seq` after which it last read. */
  readonly readers = new Map<OnNews, number>()
  /**
   * The weight of the cached facts. Facts that were dropped from the front still count, until the task is read afresh.
   */
  bytes = 0
  readonly #id: TaskId
  readonly #services: Services
  readonly #onResize: (change: number) => void
  readonly #stopListening: () => void
  /** Consecutive facts of the task, each with the task as it was after that fact. */
  #updates: TaskUpdate[] = []
  /** The journal may have later facts than the cached ones. */
  #isBehind = true
  #loading: Promise<unknown> | undefined
  #cancelLook: (() => void) | undefined

  constructor(id: TaskId, services: Services, onResize: (change: number) => void) {
    this.#id = id
    this.#services = services
    this.#onResize = onResize
    this.#stopListening = services.feed.onTask(id, this)
  }

  fact(fact: Recorded<TaskFact>): void {
    if (this.#isBehind || this.#loading) this.#isBehind = true
    else this.#keep(this.#updates, this.bytes + extend(this.#updates, [fact]))
    for (const onNews of this.readers.keys()) onNews(fact)
  }

  catchUp(): void {
    this.#isBehind = true
    for (const onNews of this.readers.keys()) onNews()
  }

  interrupt(): void {
    this.#isBehind = true
    this.#cancelLook?.()
    this.#cancelLook = this.#services.clock.after(LOOK_AGAIN_MS, () => this.catchUp())
  }

  async after(seq: number, reader: OnNews): Promise<UpdatePage | undefined> {
    // If another reader's load fails, that reader reports the error.
    while (this.#loading) await this.#loading.catch(() => {})
    if (this.readers.has(reader)) this.readers.set(reader, seq)
    const hasNews = (this.#updates.at(-1)?.fact.seq ?? 0) > seq
    if (covers(this.#updates, seq) && (hasNews || !this.#isBehind)) return this.#page(this.#updates, seq)
    const loading = this.#load(seq).finally(() => (this.#loading = undefined))
    this.#loading = loading
    const updates = await loading
    return updates.length > 0 ? this.#page(updates, seq) : undefined
  }

  empty(): void {
    this.#isBehind = true
    this.#keep([], 0)
  }

  close(): void {
    this.#stopListening()
    this.#cancelLook?.()
    this.empty()
  }

  async #load(seq: number): Promise<TaskUpdate[]> {
    const { tasks } = this.#services.journal()
    let [updates, bytes] = [this.#updates, this.bytes]
    // The flag is cleared before the read, so a fact that is stored meanwhile is either read or sets it again.
    this.#isBehind = false
    try {
      if (!covers(updates, seq) || (updates.at(-1)?.fact.seq ?? 0) < seq) {
        const start = await tasks.asOf(this.#id, seq)
        if (!start) return []
        ;[updates, bytes] = [[start], weigh(start.task)]
      }
      const facts = await tasks.facts(this.#id, updates.at(-1)?.fact.seq ?? 0, PAGE)
      if (facts.length === PAGE) this.#isBehind = true
      bytes += extend(updates, facts)
    } catch (error) {
      this.#isBehind = true
      throw error
    }
    if (this.readers.size > 0) this.#keep(updates, bytes)
    return updates
  }

  #page(updates: TaskUpdate[], seq: number): UpdatePage {
    const at = (limit: number) => updates.findLastIndex(({ fact }) => fact.seq <= limit)
    const page = {
      before: updates[at(seq)]?.task,
      updates: updates.slice(at(seq) + 1),
      hasMore: this.#isBehind,
    }
    // Facts that every reader has passed are dropped.
    updates.splice(0, at(Math.min(...this.readers.values())))
    return page
  }

  #keep(updates: TaskUpdate[], bytes: number): void {
    const change = bytes - this.bytes
    this.#updates = updates
    this.bytes = bytes
    this.#onResize(change)
  }
}

/** Whether the cached facts begin early enough for a reader that is at `seq`. */
function covers([first]: readonly TaskUpdate[], seq: number): boolean {
  return first !== undefined && (first.fact.seq <= seq || first.fact.type === 'taskAccepted')
}

/** Appends the facts that are not yet cached, and returns their weight. */
function extend(updates: TaskUpdate[], facts: readonly Recorded<TaskFact>[]): number {
  let bytes = 0
  for (const fact of facts) {
    const last = updates.at(-1)
    if (!last || fact.seq <= last.fact.seq) continue
    updates.push({ fact, task: advanceTask(last.task, fact) })
    bytes += weigh(fact)
  }
  return bytes
}

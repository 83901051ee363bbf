import type { TaskId } from '../../../machines/ids.ts'
import type { ProgressNotice } from '../feed.ts'
import type { Progress } from '../ports/agents.ts'

export interface ProgressStep {
  /** Counts a task's steps from 1. One that was dropped leaves a gap. */
  readonly seq: number
  /** Epoch ms. */
  readonly at: number
  readonly progress: Progress
}

interface Waiting extends ProgressNotice {
  readonly ordinal: number
  readonly at: number
}

interface Track {
  /** The task's steps from before the node started, and since. */
  earlier?: number
  count: number
  readonly waiting: Set<Waiting>
}

/** Progress that is not yet on its way to the hub. It is never stored, so past the limit the oldest is lost. */
export class ProgressBuffer {
  limit = 0
  readonly #all = new Set<Waiting>()
  readonly #tracks = new Map<string, Track>()
  #dropped = 0

  get size(): number {
    return this.#all.size
  }

  get dropped(): number {
    return this.#dropped
  }

  add(notice: ProgressNotice, at: number): void {
    const track = this.#trackOf(notice.taskId)
    const item = { ...notice, ordinal: ++track.count, at }
    track.waiting.add(item)
    this.#all.add(item)
    for (const oldest of this.#all) {
      if (this.#all.size <= this.limit) break
      this.#remove(oldest)
      this.#dropped++
    }
  }

  /** Numbers the task's steps on from those of an earlier run of the node. Only the first call counts. */
  resume(taskId: TaskId, lastSeq: number): void {
    this.#trackOf(taskId).earlier ??= lastSeq
  }

  lastSeq(taskId: TaskId): number {
    const { earlier = 0, count = 0 } = this.#tracks.get(taskId) ?? {}
    return earlier + count
  }

  /** Removes and returns the task's steps that followed its facts up to `factSeq`. */
  take(taskId: TaskId, factSeq: number): ProgressStep[] {
    const { earlier = 0, waiting = [] } = this.#tracks.get(taskId) ?? {}
    const due = [...waiting].filter(({ afterSeq }) => afterSeq <= factSeq)
    for (const item of due) this.#remove(item)
    return due.map(({ ordinal, at, progress }) => ({ seq: earlier + ordinal, at, progress }))
  }

  forget(taskId: TaskId): void {
    this.take(taskId, Infinity)
    this.#tracks.delete(taskId)
  }

  #trackOf(taskId: TaskId): Track {
    const track = this.#tracks.get(taskId) ?? { count: 0, waiting: new Set() }
    this.#tracks.set(taskId, track)
    return track
  }

  #remove(item: Waiting): void {
    this.#all.delete(item)
    this.#tracks.get(item.taskId)?.waiting.delete(item)
  }
}

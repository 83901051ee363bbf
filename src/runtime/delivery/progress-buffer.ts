import type { TaskId } from '../../../machines/ids.ts'
import type { Clock } from '../../common/clock.ts'
import { weigh } from '../../common/weigh.ts'
import type { ProgressNotice } from '../feed.ts'
import type { ProgressSettings, ProgressStep } from '../ports/channel.ts'

/** How many steps may go at once before `eventBatchMs` paces them. */
const BURST = 8
/** The buffer's limit in bytes, for each step that it may hold. A step names a tool, and the model chooses that name. */
const BYTES_PER_STEP = 1024
/** Step numbers are reserved this far ahead in the stored delivery, so that none is used again after a restart. */
const NUMBERS_AHEAD = 1000

interface Waiting extends Omit<ProgressNotice, 'caller'> {
  readonly ordinal: number
  readonly at: number
  readonly bytes: number
}

interface Track {
  /** How many steps the task had before the node started. */
  earlier?: number
  count: number
  /** The highest step number that the stored delivery allows for. It equals `count` while the task waits for input. */
  reserved: number
  /** The steps up to this ordinal need not wait for a fuller batch. */
  due: number
  pacedUntil: number
  cancelBatch?: () => void
  readonly waiting: Set<Waiting>
}

/** `news`: steps are due. `saveCursor`: `reservedSeq` has changed. */
type Tell = (taskId: TaskId, type: 'news' | 'saveCursor') => void

/** The progress steps that wait to be sent to the hub. They are never stored, so past the limit the oldest is lost. */
export class ProgressBuffer {
  readonly #settings: ProgressSettings
  readonly #clock: Clock
  readonly #tell: Tell
  readonly #all = new Set<Waiting>()
  readonly #tracks = new Map<TaskId, Track>()
  #bytes = 0
  #dropped = 0

  constructor(settings: ProgressSettings, clock: Clock, tell: Tell) {
    this.#settings = settings
    this.#clock = clock
    this.#tell = tell
  }

  get size(): number {
    return this.#all.size
  }

  get dropped(): number {
    return this.#dropped
  }

  add({ taskId, afterSeq, progress }: ProgressNotice): void {
    const track = this.#trackOf(taskId)
    const ordinal = ++track.count
    const item = { taskId, afterSeq, progress, ordinal, at: this.#clock.now(), bytes: weigh(progress) }
    track.waiting.add(item)
    this.#all.add(item)
    this.#bytes += item.bytes
    this.#dropOverflow()
    if (track.reserved - ordinal < NUMBERS_AHEAD / 2) this.#reserve(taskId, ordinal + NUMBERS_AHEAD)
    // A turn's last step is not batched, because the task's result cannot be sent before the hub has acknowledged it.
    if (progress.type === 'turn/end') this.#release(taskId, track)
    else if (!track.cancelBatch) this.#pace(taskId, track)
  }

  /**
   * Continues the task's step numbers from `lastSeq`, which an earlier run of the node stored. Only the first call
   * counts.
   */
  resume(taskId: TaskId, lastSeq: number): void {
    this.#trackOf(taskId).earlier ??= lastSeq
  }

  /** The step number to store with the delivery. After a restart, the task's steps are numbered from there. */
  reservedSeq(taskId: TaskId): number {
    const { earlier = 0, reserved = 0 } = this.#tracks.get(taskId) ?? {}
    return earlier + reserved
  }

  /** Gives back the unused step numbers of a task that waits for input, so that a restart leaves no gap in them. */
  park(taskId: TaskId): void {
    this.#reserve(taskId, this.#trackOf(taskId).count)
  }

  /** Removes and returns the task's steps that followed its facts up to `factSeq`. */
  take(taskId: TaskId, factSeq: number, which: 'all' | 'due'): ProgressStep[] {
    const { earlier = 0, due = 0, waiting = [] } = this.#tracks.get(taskId) ?? {}
    const taken = [...waiting].filter(
      ({ afterSeq, ordinal }) => afterSeq <= factSeq && (which === 'all' || ordinal <= due),
    )
    for (const item of taken) this.#remove(item)
    return taken.map(({ ordinal, at, progress }) => ({ seq: earlier + ordinal, at, progress }))
  }

  forget(taskId: TaskId): void {
    this.take(taskId, Infinity, 'all')
    this.#tracks.get(taskId)?.cancelBatch?.()
    this.#tracks.delete(taskId)
  }

  close(): void {
    for (const taskId of this.#tracks.keys()) this.forget(taskId)
  }

  #reserve(taskId: TaskId, ordinal: number): void {
    this.#trackOf(taskId).reserved = ordinal
    this.#tell(taskId, 'saveCursor')
  }

  #dropOverflow(): void {
    const { eventBufferSize } = this.#settings
    for (const oldest of this.#all) {
      if (this.#all.size <= eventBufferSize && this.#bytes <= eventBufferSize * BYTES_PER_STEP) return
      this.#remove(oldest)
      this.#dropped++
    }
  }

  #pace(taskId: TaskId, track: Track): void {
    const { eventBatchMs } = this.#settings
    const now = this.#clock.elapsed()
    track.pacedUntil = Math.max(track.pacedUntil, now - BURST * eventBatchMs) + eventBatchMs
    if (track.pacedUntil <= now) this.#release(taskId, track)
    else track.cancelBatch = this.#clock.after(track.pacedUntil - now, () => this.#release(taskId, track))
  }

  #release(taskId: TaskId, track: Track): void {
    track.cancelBatch?.()
    track.cancelBatch = undefined
    track.due = track.count
    this.#tell(taskId, 'news')
  }

  #trackOf(taskId: TaskId): Track {
    const track = this.#tracks.get(taskId) ?? {
      count: 0,
      reserved: 0,
      due: 0,
      pacedUntil: -Infinity,
      waiting: new Set(),
    }
    this.#tracks.set(taskId, track)
    return track
  }

  #remove(item: Waiting): void {
    this.#all.delete(item)
    this.#bytes -= item.bytes
    this.#tracks.get(item.taskId)?.waiting.delete(item)
  }
}

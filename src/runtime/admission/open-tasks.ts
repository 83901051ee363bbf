import type { TaskId } from '../../../machines/ids.ts'
import { Refusal } from '../../../machines/refusal.ts'
import { principalOf, type Caller, type InputRequest } from '../../../machines/vocabulary.ts'
import { weigh } from '../../common/weigh.ts'
import { Budget } from './budget.ts'
import { HEAP_SHARES } from './heap.ts'

/**
 * The heap that a queued task takes if it has a conversation to itself: the actor, its snapshot and its request for a
 * slot.
 */
const TASK_BYTES = 5 * 1024

interface Counted {
  readonly principal: string
  readonly release: () => void
}

/** Counts and weighs each caller's open tasks, so that no caller, and no crowd of them, can fill the node's memory. */
export class OpenTasks {
  readonly #limitPerCaller: () => number
  readonly #memory: Budget
  readonly #tasks = new Map<TaskId, Counted>()
  readonly #countByPrincipal = new Map<string, number>()

  constructor(limitPerCaller: () => number, totalBytes: number = HEAP_SHARES.openTasks) {
    this.#limitPerCaller = limitPerCaller
    this.#memory = new Budget(totalBytes, 'bytes')
  }

  get count(): number {
    return this.#tasks.size
  }

  has(taskId: TaskId): boolean {
    return this.#tasks.has(taskId)
  }

  /** Counts a task before it is stored, so that sends under way cannot overshoot the limit together. */
  reserve(taskId: TaskId, caller: Caller): void {
    const principal = principalOf(caller)
    const limit = this.#limitPerCaller()
    const count = this.#countByPrincipal.get(principal) ?? 0
    if (count >= limit)
      throw new Refusal('queueFull', `the caller already has ${limit} open tasks, its limit`)
    if (!this.#memory.hasRoom(principal, TASK_BYTES))
      throw new Refusal('queueFull', `the caller's ${count} open tasks fill its share of the node's memory`)
    this.add(taskId, caller)
  }

  /**
   * Counts a task, or weighs it again. `request` is its agent's latest question, which stays in memory with the task.
   */
  add(taskId: TaskId, caller: Caller, request?: InputRequest): void {
    this.remove(taskId)
    const principal = principalOf(caller)
    const release = this.#memory.charge(principal, TASK_BYTES + (request ? weigh(request) : 0))
    this.#tasks.set(taskId, { principal, release })
    this.#change(principal, +1)
  }

  remove(taskId: TaskId): void {
    const task = this.#tasks.get(taskId)
    if (!task) return
    this.#tasks.delete(taskId)
    task.release()
    this.#change(task.principal, -1)
  }

  #change(principal: string, by: number): void {
    const count = (this.#countByPrincipal.get(principal) ?? 0) + by
    if (count > 0) this.#countByPrincipal.set(principal, count)
    else this.#countByPrincipal.delete(principal)
  }
}

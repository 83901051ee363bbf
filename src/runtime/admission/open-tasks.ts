import type { TaskId } from '../../../machines/ids.ts'
import { Refusal } from '../../../machines/refusal.ts'
import { principalOf, type Caller } from '../../../machines/vocabulary.ts'

/** Counts each caller's open tasks, so that no caller can fill the node's memory. */
export class OpenTasks {
  readonly #limitPerCaller: () => number
  readonly #principalByTask = new Map<string, string>()
  readonly #countByPrincipal = new Map<string, number>()

  constructor(limitPerCaller: () => number) {
    this.#limitPerCaller = limitPerCaller
  }

  get count(): number {
    return this.#principalByTask.size
  }

  has(taskId: TaskId): boolean {
    return this.#principalByTask.has(taskId)
  }

  /** Counts a task before it is stored, so that sends under way cannot overshoot the limit together. */
  reserve(taskId: TaskId, caller: Caller): void {
    const limit = this.#limitPerCaller()
    if ((this.#countByPrincipal.get(principalOf(caller)) ?? 0) >= limit) {
      throw new Refusal('queueFull', `the caller already has ${limit} open tasks, its limit`)
    }
    this.add(taskId, caller)
  }

  add(taskId: TaskId, caller: Caller): void {
    if (this.#principalByTask.has(taskId)) return
    const principal = principalOf(caller)
    this.#principalByTask.set(taskId, principal)
    this.#change(principal, +1)
  }

  remove(taskId: TaskId): void {
    const principal = this.#principalByTask.get(taskId)
    if (principal === undefined) return
    this.#principalByTask.delete(taskId)
    this.#change(principal, -1)
  }

  #change(principal: string, by: number): void {
    const count = (this.#countByPrincipal.get(principal) ?? 0) + by
    if (count > 0) this.#countByPrincipal.set(principal, count)
    else this.#countByPrincipal.delete(principal)
  }
}

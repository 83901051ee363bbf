/** Shares the concurrency limit between callers. */
import type { TaskId } from '../../../machines/ids.ts'

export interface SlotRequest {
  readonly taskId: TaskId
  readonly principal: string
  /** A task that has run before takes the next slot, whoever else is waiting. */
  readonly hasRun: boolean
  readonly grant: () => void
}

export class Slots {
  #limit: number
  readonly #holding = new Set<SlotRequest>()
  /** Slots that are kept for tasks which are still being stored. */
  readonly #reserved = new Set<TaskId>()
  readonly #returning = new Set<SlotRequest>()
  /** A line for each principal. The map's order is the order in which the lines are served. */
  readonly #lines = new Map<string, Set<SlotRequest>>()

  constructor(limit: number) {
    this.#limit = limit
  }

  get limit(): number {
    return this.#limit
  }

  /** A lower limit takes no slot away: it holds as the tasks that are over it end. */
  resize(limit: number): void {
    this.#limit = limit
    this.#grantFree()
  }

  get inUse(): number {
    return this.#holding.size
  }

  /** Keeps a slot for the task's request, if one is free. */
  reserve(taskId: TaskId): boolean {
    if (this.#hasFree) this.#reserved.add(taskId)
    return this.#reserved.has(taskId)
  }

  /** Does nothing if the task has taken its slot, or had none reserved. */
  unreserve(taskId: TaskId): void {
    if (this.#reserved.delete(taskId)) this.#grantFree()
  }

  request(request: SlotRequest): void {
    if (this.#reserved.delete(request.taskId)) return this.#grant(request)
    if (request.hasRun) this.#returning.add(request)
    else
      this.#lines.set(
        request.principal,
        (this.#lines.get(request.principal) ?? new Set<SlotRequest>()).add(request),
      )
    this.#grantFree()
  }

  /** Gives the slot back, or leaves the line if it has not been granted yet. */
  release(request: SlotRequest): void {
    if (this.#holding.delete(request)) this.#grantFree()
    else this.#leaveLine(request)
  }

  get #hasFree(): boolean {
    return this.#holding.size + this.#reserved.size < this.limit
  }

  #grant(request: SlotRequest): void {
    this.#holding.add(request)
    request.grant()
  }

  #grantFree(): void {
    while (this.#hasFree) {
      const request = first(this.#returning) ?? this.#serveNextLine()
      if (!request) return
      this.#leaveLine(request)
      this.#grant(request)
    }
  }

  #serveNextLine(): SlotRequest | undefined {
    const next = first(this.#lines)
    if (!next) return undefined
    const [principal, line] = next
    this.#lines.delete(principal)
    this.#lines.set(principal, line)
    return first(line)
  }

  #leaveLine(request: SlotRequest): void {
    this.#returning.delete(request)
    const line = this.#lines.get(request.principal)
    if (line?.delete(request) && line.size === 0) this.#lines.delete(request.principal)
  }
}

function first<Item>(items: Iterable<Item>): Item | undefined {
  const [item] = items
  return item
}

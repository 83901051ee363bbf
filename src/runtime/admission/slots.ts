/**
 * Shares the concurrency limit between callers. A free slot goes to the waiting caller that holds the fewest, and
 * equals take turns. No call looks at more callers than there are slots.
 */
import type { TaskId } from '../../../machines/ids.ts'
import { principalOf, type Caller } from '../../../machines/vocabulary.ts'

export interface SlotRequest {
  readonly taskId: TaskId
  readonly caller: Caller
  /** A task that has run before goes ahead of its own caller's new ones. */
  readonly hasRun: boolean
  readonly grant: () => void
}

/** A caller that holds or awaits a slot. */
interface Contender {
  readonly caller: Caller
  readonly holding: Set<SlotRequest>
  readonly returning: Set<SlotRequest>
  readonly starting: Set<SlotRequest>
  /** How many of `#imbalances` did not keep this caller from a slot. */
  unaffected: number
}

export class Slots {
  #limit: number
  readonly limitOf: (caller: Caller) => number
  readonly #granted = new Set<SlotRequest>()
  /** Slots that are kept for tasks which are still being stored. */
  readonly #reserved = new Set<TaskId>()
  readonly #contenders = new Map<string, Contender>()
  readonly #holders = new Set<Contender>()
  /** In the order in which they take turns. */
  readonly #waiters = new Set<Contender>()
  /** Counts the changes after which a caller was over its share. */
  #imbalances = 0
  /** For each waiting request, its caller's `#timesOwed` when it began to wait, or was last asked about. */
  readonly #timesOwedBefore = new WeakMap<SlotRequest, number>()
  #onSpare: (() => void) | undefined

  /** `limitOf` is one caller's own limit. It is read at each use. */
  constructor(limit: number, limitOf: (caller: Caller) => number) {
    this.#limit = limit
    this.limitOf = limitOf
  }

  get limit(): number {
    return this.#limit
  }

  /** Also to be called when a caller's own limit has changed. A lower limit takes no slot away. */
  resize(limit: number): void {
    this.#limit = limit
    this.#grantFree()
  }

  get inUse(): number {
    return this.#granted.size
  }

  /** The free slots, less one for each task that waits in spite of them because its caller is at its own limit. */
  get spare(): number {
    if (!this.#hasFree) return 0
    const waiting = this.#waiters.values().reduce((sum, each) => sum + demandOf(each) - each.holding.size, 0)
    return this.#limit - this.#granted.size - this.#reserved.size - waiting
  }

  /** Sets the one listener, which is called after each change that leaves a slot free. */
  onSpare(listener: () => void): void {
    this.#onSpare = listener
  }

  /** A task waits that one more slot would start. */
  get hasBacklog(): boolean {
    return this.#nextInTurn() !== undefined
  }

  /** The tasks that hold a slot, oldest first, and then those that wait for one, in the order of their callers' turns. */
  get lineUp(): TaskId[] {
    const waiting = [...this.#waiters].flatMap(({ returning, starting }) => [...returning, ...starting])
    return [...this.#granted, ...waiting].map(({ taskId }) => taskId)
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
    const contender = this.#contenderOf(request) ?? this.#admit(request.caller)
    if (this.#reserved.delete(request.taskId)) this.#grant(contender, request)
    else {
      contender[request.hasRun ? 'returning' : 'starting'].add(request)
      this.#waiters.add(contender)
      this.#timesOwedBefore.set(request, this.#timesOwed(contender))
    }
    this.#grantFree()
  }

  /** Gives the slot back, or leaves the line if it has not been granted yet. */
  release(request: SlotRequest): void {
    const contender = this.#contenderOf(request)
    if (!contender) return
    contender.holding.delete(request)
    this.#granted.delete(request)
    this.#leaveLine(contender, request)
    if (contender.holding.size === 0) this.#holders.delete(contender)
    if (demandOf(contender) === 0) this.#contenders.delete(principalOf(request.caller))
    this.#grantFree()
  }

  /** Whether the request holds a slot that another caller is owed, because its own caller is over its share. */
  isWanted(request: SlotRequest): boolean {
    const contender = this.#contenderOf(request)
    return contender?.holding.has(request) === true && this.#isOverShare(contender)
  }

  /** Whether the request has waited behind a caller over its share, since it was made or this was last asked. */
  wasOwed(request: SlotRequest): boolean {
    const contender = this.#contenderOf(request)
    if (!contender) return false
    const before = this.#timesOwedBefore.get(request)
    const now = this.#timesOwed(contender)
    this.#timesOwedBefore.set(request, now)
    // An imbalance that still lasts counts for the next answer too.
    this.#countImbalance()
    return now !== before
  }

  get #hasFree(): boolean {
    return this.#granted.size + this.#reserved.size < this.#limit
  }

  #contenderOf({ caller }: SlotRequest): Contender | undefined {
    return this.#contenders.get(principalOf(caller))
  }

  #admit(caller: Caller): Contender {
    const contender: Contender = {
      caller,
      holding: new Set(),
      returning: new Set(),
      starting: new Set(),
      unaffected: 0,
    }
    this.#contenders.set(principalOf(caller), contender)
    return contender
  }

  #grantFree(): void {
    while (this.#hasFree) {
      const next = this.#nextInTurn()
      const request = next && (first(next.returning) ?? first(next.starting))
      if (!request) break
      this.#waiters.delete(next)
      this.#waiters.add(next)
      this.#leaveLine(next, request)
      this.#grant(next, request)
    }
    this.#countImbalance()
    if (this.#hasFree) this.#onSpare?.()
  }

  #grant(contender: Contender, request: SlotRequest): void {
    contender.holding.add(request)
    this.#holders.add(contender)
    this.#granted.add(request)
    request.grant()
  }

  #leaveLine(contender: Contender, request: SlotRequest): void {
    contender.returning.delete(request)
    contender.starting.delete(request)
    if (demandOf(contender) === contender.holding.size) this.#waiters.delete(contender)
  }

  #nextInTurn(): Contender | undefined {
    let next: Contender | undefined
    for (const waiter of this.#waiters) {
      const held = waiter.holding.size
      if (held === 0) return waiter
      if (held < (next?.holding.size ?? Infinity) && this.#mayHoldMore(waiter)) next = waiter
    }
    return next
  }

  #mayHoldMore({ caller, holding }: Contender): boolean {
    return holding.size < this.limitOf(caller)
  }

  /**
   * Whether the holder is over its share: the slots are too few to give every caller that many, and moving one to the
   * next waiter would make things more even.
   */
  #isOverShare(holder: Contender): boolean {
    const next = this.#nextInTurn()
    if (!next || !isFarAhead(holder, next)) return false
    let needed = 0
    for (const contender of this.#contenders.values()) {
      const usable = Math.max(this.limitOf(contender.caller), contender.holding.size)
      needed += Math.min(demandOf(contender), usable, holder.holding.size)
      if (needed + this.#reserved.size > this.#limit) return true
    }
    return false
  }

  /**
   * Counts an imbalance, if there is one. Nearly every waiter is then owed a slot, and they can be many. So only the
   * exceptions are marked, which are few because each of them holds a slot.
   */
  #countImbalance(): void {
    if (this.#waiters.size === 0) return
    const holders = [...this.#holders]
    const most = holders.reduce((a, b) => (a && a.holding.size >= b.holding.size ? a : b), holders[0])
    if (!most || !this.#isOverShare(most)) return
    this.#imbalances++
    for (const holder of holders)
      if (!isFarAhead(most, holder) || !this.#mayHoldMore(holder)) holder.unaffected++
  }

  #timesOwed({ unaffected }: Contender): number {
    return this.#imbalances - unaffected
  }
}

function demandOf({ holding, returning, starting }: Contender): number {
  return holding.size + returning.size + starting.size
}

/** A lead of one cannot be evened out: handing a slot on would only reverse it. */
function isFarAhead(holder: Contender, other: Contender): boolean {
  return holder.holding.size > other.holding.size + 1
}

function first<Item>(items: Iterable<Item>): Item | undefined {
  const [item] = items
  return item
}

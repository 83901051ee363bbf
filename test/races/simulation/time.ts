import type { Clock } from '../../../src/common/clock.ts'

interface Timer {
  node: string
  dueAt: number
  fire: () => void
}

/** Simulated time, which passes only when a move fires the next timer. */
export class Time {
  elapsed = 0
  #epoch = Date.UTC(2026, 0, 1)
  #timers: Timer[] = []

  /**
   * A node's clock. Each `now()` is later than the last, so ids sort by creation and their random part decides nothing.
   */
  clockOf(node: string): Clock {
    return {
      now: () => this.#epoch++ + this.elapsed,
      elapsed: () => this.elapsed,
      after: (ms, fire) => {
        const timer = { node, dueAt: this.elapsed + ms, fire }
        this.#timers.splice(this.#timers.findLastIndex(({ dueAt }) => dueAt <= timer.dueAt) + 1, 0, timer)
        return () => void (this.#timers = this.#timers.filter((other) => other !== timer))
      },
    }
  }

  get untilNextTimer() {
    return (this.#timers[0]?.dueAt ?? Infinity) - this.elapsed
  }

  timersOf(node: string) {
    return this.#timers.filter((timer) => timer.node === node).length
  }

  fireNextTimer() {
    const timer = this.#timers.shift()!
    this.elapsed = timer.dueAt
    timer.fire()
  }

  jump(ms: number) {
    this.#epoch += ms
  }

  forget(node: string) {
    this.#timers = this.#timers.filter((timer) => timer.node !== node)
  }
}

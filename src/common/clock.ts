export interface Clock {
  /** Epoch ms, for timestamps. It may jump. */
  now(): number
  /** A monotonic clock in ms, for durations. */
  elapsed(): number
  /** Returns the function that cancels the timer. */
  after(ms: number, fire: () => void): () => void
}

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(ms, fire) {
    const timer = setTimeout(fire, ms)
    return () => clearTimeout(timer)
  },
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resume) => clock.after(ms, resume))
}

/** Adapts a `Clock` for XState's interpreter. */
export function asXStateClock(clock: Clock) {
  return {
    setTimeout: (fire: () => void, ms: number) => clock.after(ms, fire),
    clearTimeout: (cancel: () => void) => cancel(),
  }
}

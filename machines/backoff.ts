/** How long to wait before trying again. */

export interface Backoff {
  readonly firstMs: number
  readonly longestMs: number
}

/** Exponential backoff: the delay doubles with each failure, up to `longestMs`. */
export function delayAfter(failures: number, { firstMs, longestMs }: Backoff): number {
  return Math.min(firstMs * 2 ** failures, longestMs)
}

/** Picks a time between half the delay and all of it, so that clients do not all reconnect at the same moment. */
export function withJitter(delayMs: number, random: () => number): number {
  return Math.round((delayMs * (1 + random())) / 2)
}

/** How long to wait before trying again. */

export interface Backoff {
  readonly firstMs: number
  readonly longestMs: number
}

/** It doubles with each failure so far. */
export function delayAfter(failures: number, { firstMs, longestMs }: Backoff): number {
  return Math.min(firstMs * 2 ** failures, longestMs)
}

/** From half of the delay up to all of it, so that a server which comes back is not met by all its clients at once. */
export function spread(delayMs: number, random: () => number): number {
  return Math.round((delayMs * (1 + random())) / 2)
}

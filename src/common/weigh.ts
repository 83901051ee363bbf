/** The heap that a value and the reference to it take, not counting its text. */
const VALUE_BYTES = 32

/** Estimates the heap that a JSON value takes. Unlike serialising it, this takes no longer for long strings. */
export function weigh(value: unknown): number {
  let bytes = 0
  const pending = [value]
  while (pending.length > 0) {
    const next = pending.pop()
    bytes += VALUE_BYTES
    if (typeof next === 'string') bytes += next.length
    else if (Array.isArray(next)) for (const item of next) pending.push(item)
    else if (typeof next === 'object' && next !== null) {
      for (const key in next) {
        bytes += key.length
        pending.push((next as Record<string, unknown>)[key])
      }
    }
  }
  return bytes
}

/** Copying or parsing less than this takes about a millisecond, so only more is worth spacing out. */
export const LARGE_BYTES = 256 * 1024

/** What a value, and the slot that refers to it, take on the heap beside any text. */
const VALUE_BYTES = 32

/** Roughly the bytes of heap that a JSON value takes. Unlike its JSON's length, it costs nothing per character. */
export function weigh(value: unknown): number {
  let bytes = 0
  const pending = [value]
  while (pending.length > 0) {
    const next = pending.pop()
    bytes += VALUE_BYTES
    if (typeof next === 'string') bytes += next.length
    else if (Array.isArray(next)) for (const item of next) pending.push(item)
    else if (typeof next === 'object' && next !== null) {
      for (const [key, item] of Object.entries(next)) {
        bytes += key.length
        pending.push(item)
      }
    }
  }
  return bytes
}

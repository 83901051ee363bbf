/** Proof that a store takes writes again. */
import { randomBytes } from 'node:crypto'

/** A full disk can still take a few bytes, in a log or a page that has room. It cannot take this many. */
const PROBE_BYTES = 1024 * 1024

/** Random, so that neither a database nor a file system compresses it away. */
export function probeText(): string {
  return randomBytes(PROBE_BYTES / 2).toString('hex')
}

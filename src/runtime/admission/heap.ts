/** How the heap is divided among the things that callers can make the node hold. `docs/limits.md` has the same table. */
import { getHeapStatistics } from 'node:v8'

const MIB = 2 ** 20
const HEAP_BYTES = getHeapStatistics().heap_size_limit

/** `mostMib` is for a buffer that gains nothing by being larger. */
const oneIn = (parts: number, mostMib = Infinity) => Math.min(Math.floor(HEAP_BYTES / parts), mostMib * MIB)

/** In bytes. The rest of the heap is for dsh, running turns, and garbage that is yet to be collected. */
export const HEAP_SHARES = {
  requests: oneIn(4),
  openTasks: oneIn(16),
  /** The deliveries themselves, apart from what they are sending. */
  deliveries: oneIn(8),
  deliveryMessages: oneIn(16, 96),
  deliveryTasks: oneIn(32, 48),
  hubPushes: oneIn(32, 32),
  announcements: oneIn(64, 16),
  idleSessions: oneIn(16),
  /** For each conversation of a confined caller. */
  session: oneIn(16),
} as const

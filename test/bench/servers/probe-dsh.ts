/** A dsh plugin that tells the benchmark what its process has used. */
import { serve } from './control.ts'

const BLOCK_BYTES = 512

export const probes = (ctx: any) => ({
  /** Waits for the writes to dsh's cache, which a turn starts and does not wait for. A deletion queues behind them. */
  settle: () => ctx.get('sessionProjectionCache').table.delete('no such session'),
  /** As the kernel counts them: each page of a file, each time that it becomes dirty. */
  writtenKb: () => (process.resourceUsage().fsWrite * BLOCK_BYTES) / 1000,
  residentMb: () => process.memoryUsage.rss() / 2 ** 20,
})

export function apply(ctx: any) {
  serve({}, probes(ctx))
}

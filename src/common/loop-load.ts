const SAMPLE_MS = 100

let sample = { at: -Infinity, totals: performance.eventLoopUtilization(), load: 0 }

/** The share of the time, from 0 to 1, for which the event loop has lately been at work. */
export function loopLoad(): number {
  const at = performance.now()
  if (at - sample.at >= SAMPLE_MS) {
    const totals = performance.eventLoopUtilization()
    sample = { at, totals, load: performance.eventLoopUtilization(totals, sample.totals).utilization }
  }
  return sample.load
}

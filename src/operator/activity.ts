/** Counts the last hour's tasks and their latency, for the panel's plot. */
import type { Recorded } from '../../machines/facts.ts'
import { timeOf } from '../runtime/identity.ts'
import type { ActivitySample } from './api.ts'

const SAMPLE_MS = 30_000
const MAX_SAMPLES = 120

const emptyTally = (period: number) => ({ period, accepted: 0, completed: 0, failed: 0, sumMs: 0, maxMs: 0 })
const periodOf = (at: number) => Math.floor(at / SAMPLE_MS)

/** How long after its task's acceptance a fact was stored. */
export function ageMs({ taskId, at }: { taskId: string; at: number }): number {
  return Math.max(at - timeOf(taskId), 0)
}

export class ActivityTally {
  readonly #ring: ReturnType<typeof emptyTally>[] = []

  record(fact: Recorded): void {
    if (fact.type === 'taskAccepted') this.#tally(periodOf(fact.at)).accepted++
    if (fact.type !== 'taskEnded' || fact.state === 'canceled') return
    const tally = this.#tally(periodOf(fact.at))
    if (fact.state === 'completed') {
      const latencyMs = ageMs(fact)
      tally.completed++
      tally.sumMs += latencyMs
      tally.maxMs = Math.max(tally.maxMs, latencyMs)
    } else tally.failed++
  }

  samples(since: number, now: number): ActivitySample[] {
    const length = Math.min(periodOf(now) - periodOf(since) + 1, MAX_SAMPLES)
    return Array.from({ length }, (_, index) => {
      const { period, sumMs, maxMs, ...counts } = this.#tally(periodOf(now) - length + 1 + index)
      return {
        at: period * SAMPLE_MS,
        ...counts,
        meanLatencyMs: counts.completed > 0 ? Math.round(sumMs / counts.completed) : null,
        maxLatencyMs: counts.completed > 0 ? maxMs : null,
      }
    })
  }

  #tally(period: number) {
    const kept = this.#ring[period % MAX_SAMPLES]
    return kept?.period === period ? kept : (this.#ring[period % MAX_SAMPLES] = emptyTally(period))
  }
}

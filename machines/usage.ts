import type { Usage } from './vocabulary.ts'

export function addUsage(total: Usage | undefined, more: Usage | undefined): Usage | undefined {
  if (!total || !more) return total ?? more
  return {
    inputTokens: total.inputTokens + more.inputTokens,
    outputTokens: total.outputTokens + more.outputTokens,
    cacheReadTokens: total.cacheReadTokens + more.cacheReadTokens,
    reasoningTokens: total.reasoningTokens + more.reasoningTokens,
  }
}

export const DAY_MS = 86_400_000

/** What budgets count: all that the model read, from its cache or not, and all that it wrote. Reasoning is part of the output. */
export function totalTokens(usage: Usage | undefined): number {
  return usage ? usage.inputTokens + usage.cacheReadTokens + usage.outputTokens : 0
}

/** The day in UTC, counted from 1970. */
export function dayOf(epochMs: number): number {
  return Math.floor(epochMs / DAY_MS)
}

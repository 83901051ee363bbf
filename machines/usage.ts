import type { Usage } from './vocabulary.ts'

export const NO_TOKENS: Usage = { inputTokens: 0, cacheReadTokens: 0, outputTokens: 0, reasoningTokens: 0 }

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

/** The tokens that count against budgets: input, cached input and output. Output already includes reasoning. */
export function totalTokens(usage: Usage | undefined): number {
  return usage ? usage.inputTokens + usage.cacheReadTokens + usage.outputTokens : 0
}

/** The number of whole UTC days since 1970. */
export function dayOf(epochMs: number): number {
  return Math.floor(epochMs / DAY_MS)
}

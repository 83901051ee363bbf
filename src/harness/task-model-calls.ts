/**
 * Holds each model call of a task at its checkpoint, checks the budget, and counts the tokens. That covers the agent's
 * own calls, its subagents', compaction, and the turns that its background jobs start later.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { GenerateOptions, StreamChunk, TokenUsage } from '@deepseek-ai/dsh-llm'
import { BUDGET_EXCEEDED } from '../../machines/failures.ts'
import type { Usage } from '../../machines/vocabulary.ts'
import { latestRun } from './current-task.ts'
import type { Run } from './run.ts'

type Stream = AsyncIterable<StreamChunk>

const BUDGET_UNKNOWN = { code: BUDGET_EXCEEDED, message: "the caller's budget could not be read" }

export function followModelCalls(ctx: Context): void {
  ctx.on('llm/stream', (call, next) => {
    const agent = call.sessionId && ctx.agents.get(call.sessionId)
    const run = agent && latestRun(ctx, agent)
    return agent && run ? callFor(run, agent, call, next) : next()
  })
}

async function* callFor(run: Run, agent: Agent, call: GenerateOptions, next: () => Stream): Stream {
  if (!call.purpose && run.isInTurnOf(agent)) {
    const replayed = run.replay?.takeReply()
    if (replayed) return yield* replayed
    await run.checkpoints.beforeModelCall()
    call.signal?.throwIfAborted()
  } else if (!call.purpose) {
    await run.listener.giveWay()
    call.signal?.throwIfAborted()
  }
  const outcome = await run.listener.checkBudget()
  if (outcome) {
    run.end(outcome)
    // Ending the run stops its own turn. A subagent's or a background turn is stopped by the error.
    const failure = outcome.kind === 'failed' ? outcome.failure : BUDGET_UNKNOWN
    return yield { type: 'finish', reason: { kind: 'error', failure } }
  }
  let usage: TokenUsage | undefined
  try {
    for await (const chunk of next()) {
      if (chunk.type === 'usage') usage = chunk.usage
      yield chunk
    }
  } finally {
    if (usage) run.listener.spend(usageOf(usage))
  }
}

/** Tokens that the provider wrote to its cache were not read from it, so they count as ordinary input. */
export function usageOf(usage: TokenUsage): Usage {
  const { inputTokens, cacheWriteTokens = 0, outputTokens, cacheReadTokens = 0, reasoningTokens = 0 } = usage
  return { inputTokens: inputTokens + cacheWriteTokens, outputTokens, cacheReadTokens, reasoningTokens }
}

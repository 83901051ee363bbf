/** Every model call that is made for a task passes here: its own, its subagents', compaction and later background turns. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { GenerateOptions, StreamChunk, TokenUsage } from '@deepseek-ai/dsh-llm'
import { latestRun } from './current-task.ts'
import type { Run } from './run.ts'

type Stream = AsyncIterable<StreamChunk>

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
  let usage: TokenUsage | undefined
  try {
    for await (const chunk of next()) {
      if (chunk.type === 'usage') usage = chunk.usage
      yield chunk
    }
  } finally {
    if (usage) {
      const { inputTokens, outputTokens, cacheReadTokens = 0, reasoningTokens = 0 } = usage
      run.listener.spend({ inputTokens, outputTokens, cacheReadTokens, reasoningTokens })
    }
  }
}

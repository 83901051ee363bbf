/**
 * The spans of a task's model calls and tool calls, its subagents' included, under OpenTelemetry's GenAI
 * conventions.
 */
import { AsyncLocalStorage } from 'node:async_hooks'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { FinishReason, GenerateOptions, StreamChunk, TokenUsage } from '@deepseek-ai/dsh-llm'
import type { TraceContext } from '../../machines/vocabulary.ts'
import type { Attributes, Span, SpanStart, Tracer } from '../runtime/ports/tracer.ts'
import { latestRun } from './current-task.ts'
import { usageOf } from './task-model-calls.ts'

const toolSpans = new AsyncLocalStorage<TraceContext | undefined>()

/** The span of the tool call from within which this is called. */
export function currentToolSpan(): TraceContext | undefined {
  return toolSpans.getStore()
}

/** Call this after `createAgentHost`. A model call that the host replays or refuses then gets no span. */
export function traceAgents(ctx: Context, tracer: Tracer): void {
  const traceOf = (agent: Agent | undefined) => agent && latestRun(ctx, agent)?.prompt.trace

  ctx.on('llm/stream', (call, next) => {
    const trace = traceOf(call.sessionId && ctx.agents.get(call.sessionId))
    return trace ? traced(tracer.start(trace, modelCall(call)), next) : next()
  })

  ctx.on('tools/execute', async ({ agent, name, callId }, next) => {
    const trace = traceOf(agent)
    const span = trace && tracer.start(trace, toolCall(name, callId))
    let errorType: string | undefined = 'tool_error'
    try {
      const result = await toolSpans.run(span?.context, next)
      if (!result.isError) errorType = undefined
      return result
    } finally {
      span?.end({ errorType })
    }
  })
}

async function* traced(span: Span, next: () => AsyncIterable<StreamChunk>): AsyncIterable<StreamChunk> {
  let usage: TokenUsage | undefined
  let reason: FinishReason | undefined
  try {
    for await (const chunk of next()) {
      if (chunk.type === 'usage') usage = chunk.usage
      if (chunk.type === 'finish') reason = chunk.reason
      yield chunk
    }
  } finally {
    span.end({
      attributes: {
        ...(usage && tokensOf(usage)),
        'gen_ai.response.finish_reasons': reason && [reason.kind],
      },
      errorType: reason ? ('failure' in reason ? reason.failure.code : undefined) : 'unfinished',
    })
  }
}

function modelCall({ provider, model }: GenerateOptions): SpanStart {
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': provider,
    'gen_ai.request.model': model,
  }
  return { name: `chat ${model}`, kind: 'client', attributes }
}

function toolCall(name: string, callId: string): SpanStart {
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
    'gen_ai.tool.call.id': callId,
  }
  return { name: `execute_tool ${name}`, kind: 'internal', attributes }
}

/** The conventions count cached tokens as part of the input. */
function tokensOf(usage: TokenUsage): Attributes {
  const { inputTokens, cacheReadTokens, outputTokens } = usageOf(usage)
  return {
    'gen_ai.usage.input_tokens': inputTokens + cacheReadTokens,
    'gen_ai.usage.cache_read.input_tokens': cacheReadTokens,
    'gen_ai.usage.output_tokens': outputTokens,
  }
}

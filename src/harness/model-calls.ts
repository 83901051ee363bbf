/**
 * Mends two faults in dsh's model calls: requests that hold half a surrogate pair, and errors in mid-stream that
 * go unnoticed.
 */
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { Context } from '@deepseek-ai/cordis'
import type { ContentBlock, GenerateOptions, StreamChunk } from '@deepseek-ai/dsh-llm'
import { StreamErrorFinder } from './stream-error.ts'

const SESSION_HEADER = 'x-deepseek-harness-session-id'
const MAX_ERROR_LENGTH = 1000

/** What Node's `fetch` publishes. Headers are flat lists of names and values. */
interface Exchange {
  readonly request: { readonly headers: readonly unknown[] }
  readonly response: { readonly headers: readonly unknown[] }
  readonly chunk: Buffer
}

export function mendModelCalls(ctx: Context): void {
  // This listener comes first, so that no other listener sees both a request and its mended copy.
  const first = { prepend: true }
  ctx.on('llm/stream', (call, next) => (isWellFormed(call) ? next() : ctx.llm.stream(mended(call))), first)

  // dsh's adapter skips an `error` event and reports a normal end, so the event is looked for in the response itself.
  const finders = new Map<string, StreamErrorFinder>()
  function observe(channel: string, take: (finder: StreamErrorFinder, exchange: Exchange) => void): void {
    const listener = (message: unknown) => {
      const exchange = message as Exchange
      const finder = finders.size > 0 && finders.get(headerOf(exchange.request, SESSION_HEADER))
      if (finder) take(finder, exchange)
    }
    subscribe(channel, listener)
    ctx.effect(() => () => void unsubscribe(channel, listener))
  }
  observe('undici:request:headers', (finder, { response }) =>
    finder.begin(headerOf(response, 'content-encoding')),
  )
  observe('undici:request:bodyChunkReceived', (finder, { chunk }) => finder.write(chunk))
  ctx.on('llm/stream', ({ sessionId, purpose }, next) =>
    // A request for a title runs beside the session's own call and has the same id, so it is left out.
    sessionId && purpose !== 'session-title' ? failingOnError(next(), sessionId, finders) : next(),
  )
}

async function* failingOnError(
  stream: AsyncIterable<StreamChunk>,
  sessionId: string,
  finders: Map<string, StreamErrorFinder>,
): AsyncGenerator<StreamChunk> {
  const finder = new StreamErrorFinder()
  finders.set(sessionId, finder)
  try {
    for await (const chunk of stream) {
      const error = chunk.type === 'finish' && chunk.reason.kind === 'stop' ? await finder.error() : undefined
      yield error === undefined ? chunk : brokenOff(error)
    }
  } finally {
    finder.close()
    if (finders.get(sessionId) === finder) finders.delete(sessionId)
  }
}

function brokenOff(error: string): StreamChunk {
  const message = `the model broke off its answer: ${error.slice(0, MAX_ERROR_LENGTH).toWellFormed()}`
  return { type: 'finish', reason: { kind: 'error', failure: { code: 'STREAM_ERROR', message } } }
}

function headerOf({ headers }: Exchange['request'], name: string): string {
  const index = headers.findIndex((each, at) => at % 2 === 0 && String(each).toLowerCase() === name)
  return index < 0 ? '' : String(headers[index + 1])
}

/**
 * dsh's tools cut text inside surrogate pairs, and endpoints refuse a request that holds half of one. Such text
 * stays in the session, so it is mended in each request.
 */
function isWellFormed({ system = '', messages }: GenerateOptions): boolean {
  return system.isWellFormed() && messages.every(({ content }) => content.every(isWellFormedBlock))
}

function isWellFormedBlock(block: ContentBlock): boolean {
  if (block.type === 'tool-result') return block.content.every(isWellFormedBlock)
  if (block.type === 'tool-call') return block.arguments.isWellFormed()
  return !('text' in block) || block.text.isWellFormed()
}

function mended(call: GenerateOptions): GenerateOptions {
  const messages = call.messages.map((message) => ({ ...message, content: message.content.map(mendedBlock) }))
  return { ...call, system: call.system?.toWellFormed(), messages }
}

function mendedBlock(block: ContentBlock): ContentBlock {
  if (block.type === 'tool-result') return { ...block, content: block.content.map(mendedBlock) }
  if (block.type === 'tool-call') return { ...block, arguments: block.arguments.toWellFormed() }
  return 'text' in block ? { ...block, text: block.text.toWellFormed() } : block
}

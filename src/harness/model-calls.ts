/** Mends two faults in dsh's calls to the model. */
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { Context } from '@deepseek-ai/cordis'
import type { ContentBlock, GenerateOptions, StreamChunk } from '@deepseek-ai/dsh-llm'
import { isMapping } from '../common/json.ts'

const SESSION_HEADER = 'x-deepseek-harness-session-id'
const BODY_CHANNEL = 'undici:request:bodyChunkReceived'
/** An error is the last thing that a stream says, so only its end is kept. */
const KEPT_BYTES = 16_384

/** The last chunks of the HTTP response that a session's model call is reading. */
type ResponseEnd = Buffer[]

export function mendModelCalls(ctx: Context): void {
  // The first listener, so that no other sees both a request and its mended copy.
  const first = { prepend: true }
  ctx.on('llm/stream', (call, next) => (isWellFormed(call) ? next() : ctx.llm.stream(mended(call))), first)

  // dsh's adapter skips an `error` event and reports a normal end, so the event is looked for in the response itself.
  const responses = new Map<string, ResponseEnd>()
  const observe = (message: unknown) => {
    const { request, chunk } = message as { request: { headers: unknown[] }; chunk: Buffer }
    const header = responses.size > 0 ? request.headers.indexOf(SESSION_HEADER) : -1
    const end = header < 0 ? undefined : responses.get(String(request.headers[header + 1]))
    if (end) keep(end, chunk)
  }
  subscribe(BODY_CHANNEL, observe)
  ctx.effect(() => () => void unsubscribe(BODY_CHANNEL, observe))
  ctx.on('llm/stream', ({ sessionId, purpose }, next) =>
    // A title is asked for beside the session's own call, under the same id.
    sessionId && purpose !== 'session-title' ? failingOnError(next(), sessionId, responses) : next(),
  )
}

async function* failingOnError(
  stream: AsyncIterable<StreamChunk>,
  sessionId: string,
  responses: Map<string, ResponseEnd>,
): AsyncGenerator<StreamChunk> {
  const end: ResponseEnd = []
  responses.set(sessionId, end)
  try {
    for await (const chunk of stream) {
      const message = chunk.type === 'finish' && chunk.reason.kind === 'stop' ? errorIn(end) : undefined
      if (message === undefined) yield chunk
      else yield { type: 'finish', reason: { kind: 'error', failure: { code: 'STREAM_ERROR', message } } }
    }
  } finally {
    if (responses.get(sessionId) === end) responses.delete(sessionId)
  }
}

function keep(end: ResponseEnd, chunk: Buffer): void {
  // A copy, since the chunk is a view of the socket's buffer.
  end.push(Buffer.from(chunk.subarray(-KEPT_BYTES)))
  if (end.length > 64) end.splice(0, Infinity, Buffer.concat(end).subarray(-KEPT_BYTES))
}

function errorIn(end: ResponseEnd): string | undefined {
  const lines = Buffer.concat(end).subarray(-KEPT_BYTES).toString().split('\n')
  const events = lines.filter((line) => line.startsWith('data:') && line.includes('"error"'))
  const error = events.map((line) => parse(line.slice('data:'.length))?.error).find(Boolean)
  if (!error) return undefined
  const reason = isMapping(error) ? error.message : error
  return `the model broke off its answer: ${typeof reason === 'string' ? reason : JSON.stringify(error)}`
}

function parse(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json)
    return isMapping(value) ? value : undefined
  } catch {
    // dsh fails the call itself on an event that is not JSON.
    return undefined
  }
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

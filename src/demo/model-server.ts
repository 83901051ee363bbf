/** An offline stand-in for a model's HTTP endpoint. It keeps no state: a script answers each request from its contents. */
import { randomUUID } from 'node:crypto'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { closeNow, listenOnLoopback } from './loopback.ts'
import { readRequest, type ModelRequest, type RequestBody } from './model-request.ts'

/** A string is one chunk of the answer. */
export type ModelStep =
  | string
  | { readonly reasoning: string }
  | { readonly tool: string; readonly arguments: unknown }
  /** Holds the reply open until the promise resolves. */
  | { readonly wait: Promise<unknown> }
  /** `max-tokens` is the model's own limit. `dropped` breaks the connection, which dsh retries. */
  | { readonly end: 'max-tokens' | 'dropped' }
  /** An error event in place of the rest, after which the stream ends in good order. */
  | { readonly error: string }
  /** An HTTP error, before any other output. */
  | { readonly status: number; readonly message?: string }

export type ModelReply = ModelStep | Iterable<ModelStep> | AsyncIterable<ModelStep>
export type Script = (request: ModelRequest) => ModelReply | Promise<ModelReply>

export interface ModelServer {
  /** The value for `DEEPSEEK_BASE_URL`. */
  readonly url: string
  close(): Promise<void>
}

const CHARACTERS_PER_TOKEN = 4
const DONE = 'data: [DONE]\n\n'

export async function serveModel(script: Script): Promise<ModelServer> {
  const server = createServer((incoming, response) => {
    answer(script, incoming, response).catch((error: unknown) => fail(response, 400, String(error)))
  })
  const port = await listenOnLoopback(server)
  return {
    url: `http://127.0.0.1:${port}`,
    close: () => closeNow(server),
  }
}

async function answer(script: Script, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const hangUp = new AbortController()
  response.on('close', () => hangUp.abort())
  const request = readRequest((await json(incoming)) as RequestBody, hangUp.signal)
  response.setHeader('content-type', 'text/event-stream')

  let written = 0
  let toolCalls = 0
  let finishReason = 'stop'
  const send = (delta: object) => response.write(event({ choices: [{ delta }] }))
  for await (const step of stepsOf(await script(request))) {
    if (request.signal.aborted) return
    written += JSON.stringify(step).length
    if (typeof step === 'string') send({ content: step })
    else if ('reasoning' in step) send({ reasoning_content: step.reasoning })
    else if ('wait' in step) await step.wait
    else if ('status' in step) return fail(response, step.status, step.message ?? 'scripted failure')
    else if ('error' in step) return void response.end(event({ error: { message: step.error } }) + DONE)
    else if ('tool' in step) {
      const call = { name: step.tool, arguments: JSON.stringify(step.arguments) }
      send({ tool_calls: [{ index: toolCalls++, id: randomUUID(), type: 'function', function: call }] })
      finishReason = 'tool_calls'
    } else if (step.end === 'dropped') return drop(response)
    else finishReason = 'length'
  }

  const usage = { prompt_tokens: tokens(request.transcript.length), completion_tokens: tokens(written) }
  response.end(event({ choices: [{ delta: {}, finish_reason: finishReason }], usage }) + DONE)
}

function stepsOf(reply: ModelReply): Iterable<ModelStep> | AsyncIterable<ModelStep> {
  if (typeof reply === 'string') return [reply]
  return Symbol.iterator in reply || Symbol.asyncIterator in reply ? reply : [reply]
}

function fail(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) return drop(response)
  response.writeHead(status, { 'content-type': 'application/json' })
  response.end(JSON.stringify({ error: { message } }))
}

/** Breaks the connection, but only after the chunks written so far have been sent. */
function drop(response: ServerResponse): void {
  response.write('\n', () => response.destroy())
}

function event(chunk: object): string {
  return `data: ${JSON.stringify(chunk)}\n\n`
}

function tokens(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN)
}

/** Writes results, faults and event streams, in the envelope of the binding that was called. */
import { once } from 'node:events'
import type { ServerResponse } from 'node:http'
import type { Call } from '../call.ts'
import type { Fault } from '../fault.ts'
import type { RequestMemory } from '../gate/request-memory.ts'
import { STALL_TIMEOUT_MS } from '../listener.ts'

export interface Envelope {
  readonly contentType: string
  /** An error is sent as an event even if the stream has not begun. */
  readonly faultsAreEvents?: boolean
  result(result: unknown): unknown
  fault(fault: Fault): { status: number; body: unknown }
}

export const EVENT_STREAM = 'text/event-stream'

/** The heartbeat has no blank line after it. That would end an event, and some clients fail on an empty one. */
const HEARTBEAT = ': heartbeat\n'

const STREAM_HEADERS = {
  'content-type': EVENT_STREAM,
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}

export function sendText(
  response: ServerResponse,
  status: number,
  contentType: string,
  body: string,
  bytes = Buffer.byteLength(body),
): void {
  response.writeHead(status, { 'content-type': contentType, 'content-length': bytes })
  response.end(body)
}

export function sendResult(
  response: ServerResponse,
  envelope: Envelope,
  result: unknown,
  memory: RequestMemory,
): void {
  const body = JSON.stringify(envelope.result(result))
  const bytes = Buffer.byteLength(body)
  memory.sending(bytes)
  sendText(response, 200, envelope.contentType, body, bytes)
}

/** Resolves once what was written has left the process, or never will. */
export async function sent(response: ServerResponse, signal: AbortSignal): Promise<void> {
  if (response.writableLength > 0) await whileReading(response, 'finish', signal)
}

/**
 * Waits for a response event that depends on the client reading. `false`: the client has left or stalled,
 * or the door is closing.
 */
export async function whileReading(
  response: ServerResponse,
  event: string,
  signal: AbortSignal,
): Promise<boolean> {
  // Node destroys a socket that times out, and counts a write that makes any progress as activity.
  response.setTimeout(STALL_TIMEOUT_MS)
  const hasCome = await once(response, event, { signal }).catch(() => false)
  // A response that has finished has given its socket back, with the timeout of an idle one.
  response.socket?.setTimeout(0)
  return hasCome !== false
}

export function sendFault(response: ServerResponse, envelope: Envelope, fault: Fault): void {
  const { status, body } = envelope.fault(fault)
  const json = JSON.stringify(body)
  const event = `event: error\ndata: ${json}\n\n`
  if (response.headersSent) return void response.end(event)
  if (status === 401) response.setHeader('www-authenticate', 'Bearer')
  if (status === 429 || status === 503)
    response.setHeader('retry-after', Math.ceil(fault.retryAfterMs / 1000))
  if (envelope.faultsAreEvents) sendText(response, status, EVENT_STREAM, event)
  else sendText(response, status, envelope.contentType, json)
}

interface Stream {
  readonly events: AsyncIterable<{ result?: unknown }>
  readonly call: Call
  readonly memory: RequestMemory
  readonly heartbeatIntervalMs: number
}

/**
 * The headers wait for the first event, so that a refusal is an ordinary error response. The next event
 * is pulled only once the socket has taken the last, so a stalled reader leaves its backlog on disk.
 */
export async function sendStream(
  response: ServerResponse,
  envelope: Envelope,
  { events, call, memory, heartbeatIntervalMs }: Stream,
): Promise<void> {
  const heartbeat = setInterval(() => {
    if (response.headersSent && !response.writableNeedDrain) response.write(HEARTBEAT)
  }, heartbeatIntervalMs)
  // Writing is a separate function, because a variable in the loop would keep each event's text until the next one.
  const write = (result: unknown) => {
    const event = `id: ${call.eventId}\ndata: ${JSON.stringify(envelope.result(result))}\n\n`
    memory.streaming(Buffer.byteLength(event))
    if (!response.headersSent) response.writeHead(200, STREAM_HEADERS)
    return response.write(event)
  }
  try {
    for await (const { result } of events) {
      const isSnapshot = !response.headersSent
      if (!write(result) && !(await whileReading(response, 'drain', call.signal)))
        return void response.destroy()
      if (isSnapshot) memory.snapshotSent()
    }
    response.end()
  } finally {
    clearInterval(heartbeat)
  }
}

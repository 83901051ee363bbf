/** The server's side of SignalR's JSON protocol on one WebSocket, with ASP.NET Core's default limits. */
import type { WebSocket } from 'ws'

const SEPARATOR = '\u001e'
const MAX_MESSAGE_BYTES = 32_768
const PING_INTERVAL_MS = 15_000
const CLIENT_TIMEOUT_MS = 30_000
const [INVOCATION, COMPLETION, PING, CLOSE] = [1, 3, 6, 7]

interface Incoming {
  readonly protocol?: string
  readonly type?: number
  readonly invocationId?: string
  readonly target?: string
  readonly arguments?: readonly unknown[]
}

/** Serves one hub method. An error that it throws is sent to the client. */
export type HubMethodHandler = (method: string, args: readonly unknown[]) => unknown

export interface SignalRClient {
  push(method: string, argument: unknown): void
  /** Closes without `allowReconnect`, as a hub-side abort does. */
  close(error?: string): void
}

export function serveSignalR(socket: WebSocket, invoke: HubMethodHandler): SignalRClient {
  const send = (message: object) => socket.send(JSON.stringify(message) + SEPARATOR)
  const close = (error?: string) => {
    send({ type: CLOSE, error })
    socket.close()
  }
  const ping = setInterval(() => send({ type: PING }), PING_INTERVAL_MS)
  const silence = setTimeout(() => socket.terminate(), CLIENT_TIMEOUT_MS)

  function take(text: string): void {
    if (Buffer.byteLength(text + SEPARATOR) > MAX_MESSAGE_BYTES) throw new Error('the message is too long')
    const { protocol, type, invocationId, target = '', arguments: args = [] } = JSON.parse(text) as Incoming
    if (protocol)
      return send(protocol === 'json' ? {} : { error: `The protocol '${protocol}' is not supported.` })
    if (type === CLOSE) return socket.close()
    if (type !== INVOCATION) return
    const outcome = attempt(() => invoke(target, args))
    if (invocationId !== undefined) send({ type: COMPLETION, invocationId, ...outcome })
  }

  socket.on('message', (data: Buffer) => {
    silence.refresh()
    try {
      for (const text of data.toString().split(SEPARATOR))
        if (text && socket.readyState === socket.OPEN) take(text)
    } catch {
      // ASP.NET Core does not tell the client why, either.
      close('Connection closed with an error.')
    }
  })
  socket.on('error', () => socket.terminate())
  socket.on('close', () => {
    clearInterval(ping)
    clearTimeout(silence)
  })
  return { push: (target, argument) => send({ type: INVOCATION, target, arguments: [argument] }), close }
}

function attempt(call: () => unknown): { result: unknown } | { error: string } {
  try {
    return { result: call() }
  } catch (error) {
    return { error: error instanceof Error ? error.message : String(error) }
  }
}

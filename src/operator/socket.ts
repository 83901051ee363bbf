/**
 * The command line's way into a running node. A request is `POST /<method>` with its argument as JSON.
 * The reply is JSON lines: any number of `piece`s, then a `result` or an `error`.
 */
import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { connect } from 'node:net'
import { json } from 'node:stream/consumers'
import { invalid, Refusal, type RefusalReason } from '../../machines/refusal.ts'
import type { Clock } from '../common/clock.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import { prepareControlDirectory, socketAddress } from './control-directory.ts'
import type { PieceListener } from './sending.ts'

const RETRY_MS = 2000

export type ReplyLine =
  | { readonly piece: unknown }
  | { readonly result?: unknown }
  | { readonly error: string; readonly reason?: RefusalReason }

/** The commands by name. Each checks its own argument. */
type Methods = Readonly<
  Record<string, (argument: never, listener: PieceListener<unknown>) => Promise<unknown>>
>

export interface SocketOptions {
  readonly dshHome: string
  readonly limits: { readonly maxRequestBytes: number }
  readonly clock: Clock
  readonly log: Log
  /** The answer to a command that is not among the methods. */
  readonly refusal?: Refusal
}

/** While another node of the same home answers on the socket, this node keeps trying until it is free. */
export async function serveControl(control: Methods, options: SocketOptions): Promise<{ close(): void }> {
  const { dshHome, clock, log } = options
  const report = (error: unknown) => log.error('the control socket failed', { error: describeError(error) })
  prepareControlDirectory(dshHome)
  using opened = new DisposableStack()
  const { path } = opened.use(socketAddress(dshHome))
  const server = createServer((request, response) => void reply(control, request, response, options))
  let cancelRetry: (() => void) | undefined
  let isClosed = false
  opened.defer(() => {
    isClosed = true
    cancelRetry?.()
    server.close().closeAllConnections()
  })

  async function listen(): Promise<void> {
    const isTaken = await isAnswering(path)
    if (isClosed) return
    if (isTaken) return void (cancelRetry = clock.after(RETRY_MS, () => void listen().catch(report)))
    // A node that was killed leaves its socket behind.
    rmSync(path, { force: true })
    await once(server.listen(path), 'listening')
    server.on('error', report)
  }

  await listen()
  const kept = opened.move()
  return { close: () => kept.dispose() }
}

export async function isAnswering(path: string): Promise<boolean> {
  const socket = connect(path)
  try {
    await once(socket, 'connect')
    return true
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED'].includes((error as NodeJS.ErrnoException).code ?? '')) return false
    throw error
  } finally {
    socket.destroy()
  }
}

async function reply(
  control: Methods,
  request: IncomingMessage,
  response: ServerResponse,
  options: SocketOptions,
) {
  const maxBytes = options.limits.maxRequestBytes
  const gone = new AbortController()
  response.on('close', () => gone.abort())
  const line = (value: ReplyLine) => `${JSON.stringify(value)}\n`
  const listener: PieceListener<unknown> = {
    signal: gone.signal,
    async hear(piece) {
      if (!response.write(line({ piece }))) await once(response, 'drain', { signal: gone.signal })
    },
  }
  try {
    const name = request.url?.slice(1) ?? ''
    if (!Object.hasOwn(control, name))
      throw options.refusal ?? invalid(`the running node has no command ${name}`)
    if (!(Number(request.headers['content-length']) <= maxBytes)) {
      // The request is read to its end first, because a client that is still writing would miss the refusal.
      await once(request.resume(), 'end')
      throw invalid(`the request is larger than limits.maxRequestBytes (${maxBytes})`)
    }
    response.end(line({ result: await control[name]!((await json(request)) as never, listener) }))
  } catch (error) {
    const reason = error instanceof Refusal ? error.reason : undefined
    response.end(line({ error: describeError(error), reason }))
  }
}

import { once } from 'node:events'
import { request, type IncomingMessage } from 'node:http'
import { Refusal } from '../../machines/refusal.ts'
import type { Control } from '../operator/control.ts'
import type { HostControl } from '../operator/host-control.ts'
import type { PieceListener } from '../operator/sending.ts'
import type { ReplyLine } from '../operator/socket.ts'

/** A running node's operator interface, with each method sent over its socket. */
export function remoteControl(socketPath: string): Control & HostControl {
  return new Proxy({} as Control & HostControl, {
    get: (_, method: string) => (argument?: object, listener?: PieceListener<unknown>) =>
      call(socketPath, method, argument, listener),
  })
}

async function call(
  socketPath: string,
  method: string,
  argument = {},
  listener?: PieceListener<unknown>,
): Promise<unknown> {
  for await (const line of exchange(socketPath, method, argument)) {
    if ('piece' in line) await listener?.hear(line.piece)
    else if (!('error' in line)) return line.result
    else throw line.reason ? new Refusal(line.reason, line.error) : new Error(line.error)
  }
  throw new Refusal('unavailable', 'the node stopped before it had answered')
}

/** Yields the reply's lines, reading no faster than they are consumed. It just ends if the node goes away. */
async function* exchange(socketPath: string, method: string, argument: object): AsyncGenerator<ReplyLine> {
  const sent = request({ socketPath, method: 'POST', path: `/${method}`, agent: false })
  try {
    const [response] = (await once(sent.end(JSON.stringify(argument)), 'response')) as [IncomingMessage]
    sent.on('error', (error) => response.destroy(error))
    let partial = ''
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const [first, ...others] = chunk.split('\n')
      const lines = [partial + first, ...others]
      partial = lines.pop()!
      for (const line of lines) yield JSON.parse(line) as ReplyLine
    }
  } catch {
    // The connection broke. `call` reports that, since no result has arrived.
  }
}

import { once } from 'node:events'
import { request, type IncomingMessage } from 'node:http'
import { createInterface } from 'node:readline'
import { Refusal } from '../../machines/refusal.ts'
import type { Control } from '../operator/control.ts'
import type { AnswerListener } from '../operator/sending.ts'
import type { ReplyLine } from '../operator/socket.ts'

/** A running node's operator interface, with each method sent over its socket. */
export function remoteControl(socketPath: string): Control {
  return new Proxy({} as Control, {
    get: (_, method: string) => (argument?: object, listener?: AnswerListener) =>
      call(socketPath, method, argument, listener),
  })
}

async function call(
  socketPath: string,
  method: string,
  argument = {},
  listener?: AnswerListener,
): Promise<unknown> {
  const last = await exchange(socketPath, method, argument, listener).catch(() => undefined)
  if (!last) throw new Refusal('unavailable', 'the node stopped before it had answered')
  if (!('error' in last)) return last.result
  throw last.reason ? new Refusal(last.reason, last.error) : new Error(last.error)
}

async function exchange(socketPath: string, method: string, argument: object, listener?: AnswerListener) {
  const sent = request({ socketPath, method: 'POST', path: `/${method}`, agent: false })
  const [response] = (await once(sent.end(JSON.stringify(argument)), 'response')) as [IncomingMessage]
  sent.on('error', (error) => response.destroy(error))
  for await (const text of createInterface(response)) {
    const line = JSON.parse(text) as ReplyLine
    if (!('piece' in line)) return line
    await listener?.hear(line.piece)
  }
  return undefined
}

/** The other bindings, webhooks and recovery, at ten times its usual size (ours) beside the usual size (baseline). */
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { createServer } from 'node:http'
import { SendMessageRequest, TaskState } from '@a2a-js/sdk'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import { HEADERS, message } from '../client.ts'
import { launch, scratchDirectory, type Server } from '../launch.ts'
import { alternate, atMost, LINEAR, long, p50Ms, rate, row, timeMs } from '../measure.ts'

const prose = (bytes: number) => ''.padEnd(bytes, 'The quick brown fox jumps over the "lazy" dog.\n')

const bySize = (
  name: string,
  bytes: number,
  sender: (server: Server) => Promise<(text: string) => Promise<unknown>>,
  target = LINEAR,
) =>
  row(name, 'p50 ms', target, async () => {
    await using server = await launch('ours', { row: { server: { grpcPort: 0 } } })
    const send = await sender(server)
    const sendMs = (text: string) => () => p50Ms(Math.ceil(1e6 / (bytes + 2000)), () => send(text))
    return await alternate(sendMs(prose(10 * bytes)), sendMs(prose(bytes)))
  })

async function postJson(server: Server, path: string, version: string, body: object) {
  const response = await server.pool.request({
    path,
    method: 'POST',
    headers: { ...HEADERS, 'a2a-version': version },
    body: JSON.stringify(body),
  })
  const text = await response.body.text()
  if (!/"state":"\w*completed"/i.test(text)) throw new Error(text)
}

async function grpcSender(server: Server) {
  const transport = await new GrpcTransportFactory().create(server.ready.grpcAddress, {} as any)
  const serviceParameters = { authorization: HEADERS.authorization, 'a2a-version': '1.0' }
  return async (text: string) => {
    const task: any = await transport.sendMessage(SendMessageRequest.fromJSON({ message: message(text) }), {
      serviceParameters,
    })
    if (task.status.state !== TaskState.TASK_STATE_COMPLETED) throw new Error(JSON.stringify(task))
  }
}

/** From the first send until the receiver has heard of every task's completion. */
async function webhooksMs(server: Server, url: string, receiver: EventEmitter, tasks: number) {
  let left = tasks
  const heard = new Promise<void>((resolve) =>
    receiver.removeAllListeners().on('completed', () => --left || resolve()),
  )
  return timeMs(async () => {
    await rate(tasks, 16, () => server.submit('How are you?', {}, { taskPushNotificationConfig: { url } }))
    await heard
  })
}

async function recoveryMs(tasks: number) {
  using directory = scratchDirectory()
  {
    await using before = await launch('ours', { directory: directory.path })
    await rate(tasks, 64, () => before.submit('hang'))
  }
  await using after = await launch('ours', { directory: directory.path })
  return after.ready.startUpMs
}

export const rows = [
  bySize(
    'rest-send',
    2000,
    async (server) => (text) => postJson(server, '/message:send', '1.0', { message: message(text) }),
  ),
  bySize('grpc-send', 2000, grpcSender),
  bySize('v0.3-send', 2000, async (server) => (text) => {
    const params = {
      message: { kind: 'message', messageId: randomUUID(), role: 'user', parts: [{ kind: 'text', text }] },
    }
    return postJson(server, '/', '0.3', { jsonrpc: '2.0', id: 1, method: 'message/send', params })
  }),
  bySize('8-mb-message', 780_000, async (server) => (text) => server.send(text), atMost(11)),
  row('webhooks-2000', 'ms', LINEAR, async () => {
    const heard = new EventEmitter()
    await using receiver = createServer((request, response) => {
      request.on('data', (body) => body.includes('TASK_STATE_COMPLETED') && heard.emit('completed'))
      request.on('end', () => response.end())
    })
    await once(receiver.listen(0, '127.0.0.1'), 'listening')
    const url = `http://127.0.0.1:${(receiver.address() as any).port}/`
    await using server = await launch('ours', { row: { push: { allowHosts: ['127.0.0.1'] } } })
    return await alternate(
      () => webhooksMs(server, url, heard, 2000),
      () => webhooksMs(server, url, heard, 200),
    )
  }),
  ...long(
    row('recovery-10000', 'ms', LINEAR, () =>
      alternate(
        () => recoveryMs(10_000),
        () => recoveryMs(1000),
        3,
      ),
    ),
  ),
]

/** Everything else that a user calls, at ten times its usual size (ours) beside the usual size (baseline). */
import { randomBytes, randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { SendMessageRequest, TaskState } from '@a2a-js/sdk'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import { cli } from '../cli.ts'
import { HEADERS, message } from '../client.ts'
import { launchNode } from '../dsh.ts'
import { launch, scratchDirectory, type Server } from '../launch.ts'
import { alternate, FLAT, LINEAR, p50Ms, rate, row, timeMs } from '../measure.ts'
import { startModel } from './dsh.ts'

const prose = (bytes: number) => ''.padEnd(bytes, 'The quick brown fox jumps over the "lazy" dog.\n')

const bySize = (
  name: string,
  bytes: number,
  sender: (server: Server) => Promise<(text: string) => Promise<unknown>>,
) =>
  row(name, 'p50 ms', LINEAR, async () => {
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

/** A query or command with 100,000 stored tasks, beside the same with 10,000. */
const byStore = (
  name: string,
  target: typeof FLAT,
  measure: (server: Server, taskId: string) => Promise<number>,
) =>
  row(name, 'ms', target, async () => {
    await using large = await launch('ours')
    await using small = await launch('ours')
    const [[inLarge], [inSmall]] = [await large.ask('fill', 100_000), await small.ask('fill', 10_000)]
    return await alternate(
      () => measure(large, inLarge),
      () => measure(small, inSmall),
      3,
    )
  })

const contextOf = async (server: Server, id: string) => (await server.call('GetTask', { id })).contextId

/** A command that reads sessions, beside real dsh with 300 conversations and with 30. */
const bySessions = (name: string, measure: (node: { home: string }) => Promise<number>) =>
  row(name, 'ms', LINEAR, async () => {
    await using model = await startModel()
    await using large = await launchNode(model.url)
    await using small = await launchNode(model.url)
    await rate(300, 4, () => large.send('How are you?'))
    await rate(30, 4, () => small.send('How are you?'))
    return await alternate(
      () => measure(large),
      () => measure(small),
      3,
    )
  })

async function importMs(server: Server, files: number) {
  using directory = scratchDirectory()
  for (let left = files; left > 0; left--) {
    const key = randomBytes(32).toString('hex')
    const binding = { version: 1, key, sessionId: randomUUID(), cwd: directory.path, presetId: null }
    writeFileSync(join(directory.path, `${key}.json`), JSON.stringify(binding))
  }
  return await cli(server, 'import-bindings', directory.path)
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
  bySize('8-mb-message', 780_000, async (server) => (text) => server.send(text)),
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
  row('recovery-10000', 'ms', LINEAR, () =>
    alternate(
      () => recoveryMs(10_000),
      () => recoveryMs(1000),
      3,
    ),
  ),
  byStore('panel-refresh', FLAT, async (server, taskId) => {
    const { conversationKey } = await server.ask('operator', 'task', { taskId })
    return p50Ms(20, async () => {
      await server.ask('operator', 'status')
      await server.ask('operator', 'tasks', {})
      await server.ask('operator', 'tasks', { caller: 'nobody' })
      await server.ask('operator', 'timeline', { conversationKey })
    })
  }),
  byStore('cli-send', FLAT, (server) => cli(server, 'send', 'How are you?')),
  byStore('cli-status', FLAT, (server) => cli(server, 'status')),
  byStore('cli-tasks', FLAT, (server) => cli(server, 'tasks')),
  byStore('cli-cancel', FLAT, async (server) => cli(server, 'cancel', (await server.submit('hang')).id)),
  byStore('cli-history', FLAT, async (server, id) => cli(server, 'history', await contextOf(server, id))),
  byStore('cli-reset', FLAT, async (server, id) =>
    cli(server, 'reset', await contextOf(server, id), '--yes'),
  ),
  bySessions('cli-doctor', (node) => cli(node, 'doctor')),
  bySessions('cli-backup', async (node) => {
    using target = scratchDirectory()
    return await cli(node, 'backup', join(target.path, 'backup'))
  }),
  row('cli-import-bindings', 'ms', LINEAR, async () => {
    await using server = await launch('ours')
    return await alternate(
      () => importMs(server, 1000),
      () => importMs(server, 100),
      3,
    )
  }),
]

/** One caller, or nobody in particular, leans on a node with a small heap and few descriptors. Another never notices. */
import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { connect, type Socket } from 'node:net'
import { gzipSync } from 'node:zlib'
import { A2AService } from '@a2a-js/sdk/server/grpc'
import { SendMessageRequest } from '@a2a-js/sdk'
import { status as Grpc } from '@grpc/grpc-js'
import { afterEach, beforeAll, describe, expect, test } from 'vitest'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { cleanUp } from '../support/cleanup.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { until } from '../support/wait.ts'
import { frame, grpcAddressOf, rawGrpc, SEND } from './grpc-support.ts'
import { envelope, message, TOKENS, wire } from './support.ts'

const DESCRIPTORS = 1024
const MEGABYTE = 1024 * 1024
/** Half of a quarter of the heap, whose limit includes the young generation. */
const MOST_FOR_ONE = 96 * MEGABYTE
const MALLORY = tokenOf('mallory')
const AS_MALLORY = { authorization: `Bearer ${MALLORY}` }

let dsh: Dsh
let door: ReturnType<typeof wire>

beforeAll(async () => {
  const clients = [{ id: 'alice', token: TOKENS.alice, access: 'full' }, client('mallory'), BYSTANDER]
  dsh = await startDsh({
    ui: false,
    env: SMALL_HEAP,
    launcher: ['sh', '-c', `ulimit -n ${DESCRIPTORS} && exec "$@"`, 'sh'],
    config: { auth: { clients }, server: { grpcPort: 0 } },
  })
  door = wire(dsh)
})

async function metric(name: string) {
  const { text } = await door.http('/metrics')
  return Number(new RegExp(`^a2a_node_${name} (\\S+)`, 'm').exec(text)![1])
}

const opened: { destroy(): unknown }[] = []

afterEach(async () => {
  for (const connection of opened.splice(0)) connection.destroy()
  // Everything that was charged is given back. What remains is the request for the metrics.
  await expect.poll(() => metric('bytes_in_flight')).toBe(16 * 1024)
})

const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, n) => make(n))

/** A connection that sends `text`, and reads nothing beyond the start of the reply. */
async function rawHttp(text = '', address = new URL(dsh.url).host) {
  const socket: Socket = connect({ port: Number(address.split(':')[1]), host: '127.0.0.1' })
  opened.push(socket.on('error', () => {}))
  await once(socket, 'connect')
  socket.write(text)
  const { promise: status, resolve } = Promise.withResolvers<number>()
  socket.once('data', (chunk) => resolve(Number(socket.pause() && chunk.toString().split(' ')[1])))
  return Object.assign(socket, { status })
}

const head = (line: string, ...headers: string[]) =>
  [`${line} HTTP/1.1`, 'Host: node', `Authorization: Bearer ${MALLORY}`, ...headers, '', ''].join('\r\n')

/** The statuses so far, of requests that may never get one. */
function collect(requests: { status: Promise<number> }[]) {
  const statuses: number[] = []
  for (const { status } of requests) void status.then((value) => statuses.push(value))
  return statuses
}

const encode = (fields: object) =>
  A2AService.sendMessage.requestSerialize(
    SendMessageRequest.fromJSON({ message: message('', fields) }) as any,
  )

describe('bodies of millions of empty objects are refused before they are parsed', () => {
  const objects = `[${'{},'.repeat(2_700_000)}{}]`

  test.each([
    ['/', envelope('SendMessage', { message: message('', { parts: [{ data: 0 }] }) })],
    ['/message:send', { message: message('', { parts: [{ data: 0 }] }) }],
    ['/v1/message:send', { message: message('hello', { metadata: { data: 0 } }) }],
  ])('on HTTP at %s', (path, template) =>
    besideBystander(dsh, async () => {
      const body = JSON.stringify(template).replace('"data":0', `"data":${objects}`)
      const headers = { ...AS_MALLORY, 'a2a-version': '' }
      const replies = await Promise.all(times(5, () => door.http(path, { body, headers })))
      expect(replies.map(({ status }) => status)).toEqual(times(5, () => 429))
      expect(replies.map(({ text }) => text).join()).toContain('Send bulk data as a file')
    }),
  )

  test.each([false, true])('on gRPC (compressed: %s)', (compressed) =>
    besideBystander(dsh, async () => {
      // A message that is given again is merged into the first, and here each adds a part.
      const bytes = Buffer.alloc(8_000_000, Buffer.from([0x12, 2, 0x2a, 0]))
      const body = frame(compressed ? gzipSync(bytes) : bytes, { compressed })
      const grpc = await rawGrpc(dsh.url)
      const calls = times(5, () =>
        grpc.open(SEND, MALLORY, compressed ? { 'grpc-encoding': 'gzip' } : {}).end(body),
      )
      expect(await Promise.all(calls.map(({ status }) => status))).toEqual(
        times(5, () => Grpc.RESOURCE_EXHAUSTED),
      )
    }),
  )
})

describe('of a hundred bodies left unfinished, a few are held and the rest refused', () => {
  const start = Buffer.alloc(7 * MEGABYTE, ' ')

  async function expectBounded(statuses: number[], refusal: number) {
    await until(() => statuses.length >= 97)
    expect(new Set(statuses)).toEqual(new Set([refusal]))
    expect(await metric('bytes_in_flight')).toBeLessThan(MOST_FOR_ONE)
  }

  test.each([
    ['of stated length', `Content-Length: ${8 * MEGABYTE}`, ''],
    ['of unstated length', 'Transfer-Encoding: chunked', `${(8 * MEGABYTE).toString(16)}\r\n`],
  ])('on HTTP, %s', (_name, header, opening) =>
    besideBystander(dsh, async () => {
      const uploads = await Promise.all(times(100, () => rawHttp(head('POST /', header) + opening)))
      for (const upload of uploads) upload.write(start)
      await expectBounded(collect(uploads), 429)
    }),
  )

  test('on gRPC', () =>
    besideBystander(dsh, async () => {
      const grpc = await rawGrpc(dsh.url)
      const calls = times(100, () => grpc.open(SEND, MALLORY))
      const body = frame(start, { length: 8_000_000 })
      for (const call of calls) call.write(body)
      await expectBounded(collect(calls), Grpc.RESOURCE_EXHAUSTED)
      grpc.close()
    }))

  test('on gRPC with no token, none is read at all', () =>
    besideBystander(dsh, async () => {
      const grpc = await rawGrpc(dsh.url)
      const calls = times(100, () => grpc.open(SEND))
      const body = frame(start, { length: 8_000_000 })
      for (const call of calls) call.write(body)
      expect(await Promise.all(calls.map(({ status }) => status))).toEqual(
        times(100, () => Grpc.UNAUTHENTICATED),
      )
    }))
})

test('the largest body that is allowed is still taken, on HTTP and gRPC', async () => {
  const parts = [{ raw: Buffer.alloc(6_000_000).toString('base64'), filename: 'large.bin' }]
  const { result } = await door.rpc('SendMessage', { message: message('', { parts }) }, AS_MALLORY)
  expect(result.task.status.state).toBe('TASK_STATE_COMPLETED')
  const call = (await rawGrpc(dsh.url)).open(SEND, MALLORY).end(frame(encode({ parts })))
  expect(await call.resume().status).toBe(Grpc.OK)
})

describe('readers that stall hold only their own share', () => {
  const chunks = times(24, (index) => `${index} `.padEnd(256 * 1024, '.'))
  let id: string
  let finish: () => void

  beforeAll(async () => {
    const held = dsh.model.hold({ before: chunks })
    const params = { message: message(held.prompt), configuration: { returnImmediately: true } }
    id = (await door.rpc('SendMessage', params, AS_MALLORY)).result.task.id
    finish = held.release
    await until(
      async () => (await door.http(`/tasks/${id}`, { headers: AS_MALLORY })).text.length > 6 * MEGABYTE,
    )
    cleanUp(finish)
  })

  test.each(['', ':subscribe'])('of GET /tasks/{id}%s', (suffix) =>
    besideBystander(dsh, async () => {
      const readers = await Promise.all(times(40, () => rawHttp(head(`GET /tasks/${id}${suffix}`))))
      const statuses = await Promise.all(readers.map(({ status }) => status))
      expect(new Set(statuses)).toEqual(new Set([200, 429]))
      expect(await metric('bytes_in_flight')).toBeLessThan(MOST_FOR_ONE)
    }),
  )

  test('and a blocking send that was accepted before they came still gets its whole answer', async () => {
    const held = dsh.model.hold({ after: [...chunks, ...chunks] })
    const reply = door.rpc('SendMessage', { message: message(held.prompt) }, AS_MALLORY)
    await held.reached()
    const readers = await Promise.all(times(40, () => rawHttp(head(`GET /tasks/${id}`))))
    expect(await Promise.all(readers.map(({ status }) => status))).toContain(429)
    held.release()
    const { result, error } = await reply
    expect(error).toBeUndefined()
    expect(result.task.status.state).toBe('TASK_STATE_COMPLETED')
    expect(result.task.artifacts[0].parts[0].text === chunks.join('').repeat(2)).toBe(true)
  })

  test.each(['getTask', 'subscribeToTask'] as const)('of %s on gRPC', (name) =>
    besideBystander(dsh, async () => {
      const grpc = await rawGrpc(dsh.url)
      const { path, requestSerialize } = A2AService[name]
      const body = frame(requestSerialize({ id, tenant: '' }))
      const statuses = collect(times(40, () => grpc.open(path, MALLORY).end(body).pause()))
      await until(() => statuses.length >= 20)
      expect(new Set(statuses)).toEqual(new Set([Grpc.RESOURCE_EXHAUSTED]))
      expect(await metric('bytes_in_flight')).toBeLessThan(MOST_FOR_ONE)
      grpc.close()
    }),
  )
})

test('a stored upload is charged for before it is read, however many ask for it at once', () =>
  besideBystander(dsh, async () => {
    const parts = [{ raw: Buffer.alloc(6_000_000).toString('base64'), filename: 'large.bin' }]
    const { id } = (await door.rpc('SendMessage', { message: message('', { parts }) }, AS_MALLORY)).result
      .task
    const readers = await Promise.all(times(200, () => rawHttp(head(`GET /tasks/${id}?historyLength=1`))))
    const statuses = await Promise.all(readers.map(({ status }) => status))
    expect(new Set(statuses)).toEqual(new Set([200, 429]))
  }))

describe('more connections than the node has descriptors', () => {
  const FLOOD = 1100

  /** On a connection of its own, which a pool would not open. */
  async function sendAnew() {
    const headers = { authorization: `Bearer ${BYSTANDER.token}` }
    const request = httpRequest(`${dsh.url}/message:send`, { method: 'POST', headers, agent: false })
    const [response] = await once(request.end(JSON.stringify({ message: message('hello') })), 'response')
    expect(Buffer.concat(await response.toArray()).toString()).toContain('TASK_STATE_COMPLETED')
  }

  test.each([
    ['say nothing', async () => rawHttp()],
    ['never finish their headers', async () => rawHttp('POST / HTTP/1.1\r\nHost: no')],
    ['say nothing to gRPC', async (grpcAddress: string) => rawHttp('', grpcAddress)],
  ])('that %s are shed', (_name, open) =>
    besideBystander(dsh, async () => {
      const [before, grpcAddress] = [await metric('connections_shed_total'), await grpcAddressOf(dsh.url)]
      for (let count = 0; count < FLOOD; count++) await open(grpcAddress)
      await sendAnew()
      await expect.poll(() => metric('connections_shed_total')).toBeGreaterThan(before + FLOOD - DESCRIPTORS)
      expect(await metric('connections')).toBeLessThan(0.7 * DESCRIPTORS)
    }),
  )

  test('that one caller keeps busy are refused past its share, and those that it leaves idle are shed', () =>
    besideBystander(dsh, async () => {
      const held = dsh.model.hold()
      const params = { message: message(held.prompt), configuration: { returnImmediately: true } }
      const { id } = (await door.rpc('SendMessage', params, AS_MALLORY)).result.task
      const statuses = []
      for (let count = 0; count < FLOOD; count++)
        statuses.push(await (await rawHttp(head(`GET /tasks/${id}:subscribe`))).status)
      expect(new Set(statuses)).toEqual(new Set([200, 429]))
      expect(statuses.filter((status) => status === 200).length).toBeLessThan(DESCRIPTORS / 2)
      await sendAnew()
      held.release()
    }))
})

test('guesses at a token are counted and logged, and lock out no good caller at the same address', () =>
  besideBystander(dsh, async () => {
    const before = await metric('auth_failures_total')
    const headers = { authorization: 'Bearer a-guess-at-it', 'x-forwarded-for': '192.0.2.7' }
    const statuses = collect(
      times(100, () => ({ status: door.http('/tasks', { headers }).then(({ status }) => status) })),
    )
    await until(() => statuses.length === 100)
    expect(new Set(statuses)).toEqual(new Set([401]))
    expect(await metric('auth_failures_total')).toBe(before + 100)
    const entries = dsh.log.filter(({ message }) => message === 'a request failed to authenticate')
    expect(entries.at(-1)!.fields).toMatchObject({ address: '127.0.0.1', forwardedFor: '192.0.2.7' })
    expect(entries.length).toBeLessThan(40)
    expect(dsh.output).not.toContain('a-guess-at-it')
  }))

/** Requests as clients really send them, well and badly. Brackets cite the A2A specification. */
import { request as httpRequest } from 'node:http'
import { once } from 'node:events'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, describe, expect, test } from 'vitest'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { AUTH, envelope, message, TOKENS, wire } from './support.ts'

const MAX_BYTES = 100_000

let dsh: Dsh
let door: ReturnType<typeof wire>

beforeAll(async () => {
  dsh = await startDsh({ ui: false, config: { auth: AUTH, limits: { maxRequestBytes: MAX_BYTES } } })
  door = wire(dsh)
})

const as = (token: string) => ({ authorization: `Bearer ${token}` })
const storedTasks = async () => (await door.rpc('ListTasks', {})).result.totalSize

describe('a body as real clients send it gives the same result as a clean one', () => {
  const body = () => JSON.stringify(envelope('SendMessage', { message: message('grüß dich') }))

  test.each([
    [
      'a charset parameter [9.1]',
      () => ({ headers: { 'content-type': 'Application/JSON; charset="UTF-8"' } }),
    ],
    [
      'another charset',
      () => ({
        body: Buffer.from(body(), 'latin1'),
        headers: { 'content-type': 'application/json; charset=ISO-8859-1' },
      }),
    ],
    ['a byte order mark', () => ({ body: `\uFEFF${body()}` })],
    ["A2A's own media type [11.1]", () => ({ headers: { 'content-type': 'application/a2a+json' } })],
    ['a patch version [3.6]', () => ({ headers: { 'a2a-version': '1.0.1' } })],
    ['a v1.0 method with no version', () => ({ headers: { 'a2a-version': '' } })],
    ['a lower-case scheme', () => ({ headers: { authorization: `bearer ${TOKENS.alice}` } })],
  ])('%s', async (_name, change) => {
    const { json } = await door.http('/', { body: body(), ...change() })
    expect(json).toMatchObject({
      id: 7,
      result: { task: { artifacts: [{ parts: [{ text: 'echo: grüß dich' }] }] } },
    })
  })

  test("snake_case names, nulls and unknown fields, with the keys of the caller's own data untouched [5.5, 5.7]", async () => {
    const parts = [{ text: 'hello', url: null, media_type: 'text/plain' }, { data: { snake_key: 1 } }]
    const sent = { message_id: marker(), context_id: 'mine', task_id: null, role: 1, parts, novel: true }
    const { task } = (
      await door.rpc('SendMessage', { message: sent, configuration: { return_immediately: true } })
    ).result
    expect(task).toMatchObject({ contextId: 'mine', status: { state: 'TASK_STATE_SUBMITTED' } })
    expect(task.history[0].parts).toEqual([
      { text: 'hello', mediaType: 'text/plain' },
      { data: { snake_key: 1 } },
    ])
  })

  test('"false" in a query is false [11.5]', async () => {
    const { contextId } = await door.send('hello')
    const list = async (query: string) => (await door.http(`/tasks?contextId=${contextId}&${query}`)).json
    expect(await list('includeArtifacts=false&page_size=1')).toEqual({
      tasks: [expect.not.objectContaining({ artifacts: expect.anything() })],
      nextPageToken: '',
      pageSize: 1,
      totalSize: 1,
    })
    expect((await list('includeArtifacts=true')).tasks[0].artifacts).toHaveLength(1)
  })

  test('HTTP+JSON answers in the media type that the client used [11.1]', async () => {
    for (const type of ['application/json', 'application/a2a+json']) {
      const { headers } = await door.http('/message:send', {
        body: { message: message('hello') },
        headers: { 'content-type': type },
      })
      expect(headers.get('content-type')).toBe(type)
    }
  })

  test('a historyLength of 0 leaves the field out [3.2.4]', async () => {
    expect(await door.send('hello', {}, { historyLength: 0 })).not.toHaveProperty('history')
  })
})

describe('a bad request gets an error that names its cause, and stores nothing', () => {
  const sending = (fields: object) => envelope('SendMessage', { message: message('hello', fields) })
  const nested = `${'['.repeat(20_000)}${']'.repeat(20_000)}`

  test.each([
    ['broken JSON [9.5]', '{"jsonrpc": ', -32700, /not valid JSON/],
    ['bytes that are not UTF-8', Buffer.from('"\xff"', 'latin1'), -32700, /not valid JSON/],
    ['no body', '', -32700, /empty/],
    ['a bad envelope [9.5]', { id: 7, method: 'GetTask' }, -32600, /jsonrpc/],
    ['a batch', [envelope('ListTasks', {})], -32600, /one object/],
    ['an unknown method [9.5]', envelope('constructor', {}), -32601, /no such method/],
    ["the other version's method [3.6.2]", envelope('tasks/get', { id: 'x' }), -32601, /A2A 1.0 has no/],
    ['parameters in a list', envelope('GetTask', ['x']), -32602, /params must be an object/],
    ['no message', envelope('SendMessage', {}), -32602, /message is required/],
    ['no messageId [5.7]', sending({ messageId: undefined }), -32602, /messageId is required/],
    ['no role [5.7]', sending({ role: undefined }), -32602, /role must be ROLE_USER/],
    ['empty parts [5.7]', sending({ parts: [] }), -32602, /from 1 to 1000 parts/],
    ['too many parts', sending({ parts: Array(1001).fill({ text: 'a' }) }), -32602, /at most 1000/],
    ['a null part', sending({ parts: [null] }), -32602, /parts\[0\] must be an object/],
    ['a part with two contents', sending({ parts: [{ text: 'a', url: 'b' }] }), -32602, /exactly one/],
    ['an object as text', sending({ parts: [{ text: {} }] }), -32602, /parts\[0\].text must be a string/],
    [
      'a data URL as raw',
      sending({ parts: [{ raw: 'data:image/png;base64,AAAA' }] }),
      -32602,
      /must be base64/,
    ],
    [
      'deep nesting',
      JSON.stringify(sending({ parts: [{ data: 0 }] })).replace('"data":0', `"data":${nested}`),
      -32602,
      /nested/,
    ],
    [
      'a negative historyLength [3.2.4]',
      envelope('GetTask', { id: 'x', historyLength: -1 }),
      -32602,
      /negative/,
    ],
    ['a page of no tasks [3.1.4]', envelope('ListTasks', { pageSize: 0 }), -32602, /pageSize/],
    ['a made-up page token', envelope('ListTasks', { pageToken: 'x' }), -32602, /pageToken/],
    ['an unknown state', envelope('ListTasks', { status: 'busy' }), -32602, /status/],
    [
      'a time without a zone [5.6.1]',
      envelope('ListTasks', { statusTimestampAfter: '2026-01-31T12:00' }),
      -32602,
      /time/,
    ],
    ['an id that no database takes', envelope('GetTask', { id: 'a\0b' }), -32602, /control character/],
    ['an unknown task [5.4]', envelope('GetTask', { id: 'missing' }), -32001, /not found/],
  ])('%s', async (_name, body, code, text) => {
    const before = await storedTasks()
    const { error } = (await door.http('/', { body })).json
    expect(error).toEqual({
      code,
      message: expect.stringMatching(text),
      data: [expect.objectContaining({ '@type': 'type.googleapis.com/google.rpc.ErrorInfo' })],
    })
    expect(await storedTasks()).toBe(before)
  })

  test.each([
    ['/tasks/missing', {}, 404, 'TASK_NOT_FOUND'],
    ['/tasks/%E0', {}, 400, 'INVALID_PARAMS'],
    ['/elsewhere', {}, 404, 'METHOD_NOT_FOUND'],
    ['/tasks?A2A-Version=2.0', { headers: { 'a2a-version': '' } }, 400, 'VERSION_NOT_SUPPORTED'],
    ['/message:stream', { body: { message: message('') } }, 400, 'INVALID_PARAMS'],
    ['/message:send', { body: '{' }, 400, 'PARSE_ERROR'],
    [
      '/message:send',
      { body: '{}', headers: { 'content-type': 'text/plain' } },
      415,
      'CONTENT_TYPE_NOT_SUPPORTED',
    ],
  ])('on HTTP+JSON, %s %j is a %i with an ErrorInfo [11.6]', async (path, init, status, reason) => {
    expect(await door.http(path, init)).toMatchObject({
      status,
      json: { error: { code: status, details: [{ reason, domain: 'a2a-protocol.org' }] } },
    })
  })

  test('an unknown version [3.6.2]', async () => {
    expect(await door.rpc('ListTasks', {}, { 'a2a-version': '1.01' })).toMatchObject({
      id: 7,
      error: { code: -32009 },
    })
  })

  test('an oversized body, as JSON and not as a page', async () => {
    const response = await door.http('/', {
      body: sending({ parts: [{ text: 'x'.repeat(50 * MAX_BYTES) }] }),
    })
    expect([response.status, response.json.error.message]).toEqual([
      413,
      expect.stringContaining(`${MAX_BYTES} bytes`),
    ])
  })

  test('an oversized body of unstated length, before it has ended', async () => {
    const upload = httpRequest(dsh.url, { method: 'POST', headers: as(TOKENS.alice) })
    upload.write(Buffer.alloc(MAX_BYTES + 1))
    const [response] = await once(upload, 'response')
    expect(response.statusCode).toBe(413)
    upload.destroy()
  })
})

describe('a task that does not complete', () => {
  test('says why in its status, without the address of the model', async () => {
    const prompt = marker()
    dsh.model.on(prompt, { status: 400 })
    const task = await door.send(prompt)
    expect(task).toMatchObject({
      status: {
        state: 'TASK_STATE_FAILED',
        message: { role: 'ROLE_AGENT', parts: [{ text: expect.stringMatching(/\w/) }] },
      },
      metadata: { errorCode: expect.any(String) },
    })
    expect(task).not.toHaveProperty('artifacts')
    expect(JSON.stringify(task)).not.toContain(dsh.model.url)
  })

  test('because storage fails is an error that may be retried, and never hangs [3.3.2]', async () => {
    const journal = new DatabaseSync(join(dsh.dataDirectory, 'journal.sqlite'), { timeout: 10_000 })
    const body = { message: message('hello') }
    journal.exec(
      "create trigger failing before insert on facts begin select raise(abort, 'disk I/O error'); end",
    )
    const refused = await door.http('/message:send', { body })
    journal.exec('drop trigger failing')
    journal.close()
    expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '1'])
    expect(refused.text).not.toContain('disk I/O')
    expect((await door.http('/message:send', { body })).json.task.status.state).toBe('TASK_STATE_COMPLETED')
  })
})

describe('callers', () => {
  test.each(['', 'Bearer wrong', `Basic ${TOKENS.alice}`])(
    'with the header "%s" are challenged [7.4]',
    async (authorization) => {
      for (const [path, body] of [
        ['/', envelope('ListTasks', {})],
        ['/tasks'],
        ['/extendedAgentCard'],
        ['/metrics'],
      ] as const) {
        const { status, headers } = await door.http(path, { body, headers: { authorization } })
        expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer'])
      }
    },
  )

  test('need no token for the health check, and full access for the metrics', async () => {
    expect((await door.http('/healthz', { headers: { authorization: '' } })).status).toBe(200)
    expect((await door.http('/metrics', { headers: as(TOKENS.bob) })).status).toBe(403)
    expect((await door.http('/metrics')).text).toContain('# TYPE')
  })

  test('keep their tasks when a token is rotated or moves in the list', async () => {
    const sendAs = async (token: string) =>
      (await door.rpc('SendMessage', { message: message('hello') }, as(token))).result.task.id
    const statusFor = async (token: string, id: string) =>
      (await door.http(`/tasks/${id}`, { headers: as(token) })).status
    const [bobs, carols] = [await sendAs(TOKENS.bob), await sendAs(TOKENS.carol)]
    const auth = {
      clients: [{ id: 'bob', token: 'rotated-token' }],
      tokens: ['newcomer-token', TOKENS.carol],
    }
    await dsh.reload({ config: { auth } })
    expect(await statusFor('rotated-token', bobs)).toBe(200)
    expect(await statusFor(TOKENS.bob, bobs)).toBe(401)
    expect(await statusFor(TOKENS.carol, carols)).toBe(200)
    expect(await statusFor('newcomer-token', carols)).toBe(404)
    expect(dsh.output).not.toMatch(/token-of-|-token\b/)
  })

  test('without authentication must be local, and no web page [13.4]', async () => {
    await dsh.reload({ config: { auth: { mode: 'none' } } })
    const statusWith = async (headers: Record<string, string>) => {
      const [response] = await once(httpRequest(`${dsh.url}/tasks`, { headers }).end(), 'response')
      return response.resume().statusCode
    }
    expect(await statusWith({})).toBe(200)
    expect(await statusWith({ host: 'localhost:1', origin: 'http://localhost:1' })).toBe(200)
    expect(await statusWith({ host: 'rebound.invalid' })).toBe(403)
    expect(await statusWith({ origin: 'http://page.invalid' })).toBe(403)
    expect(await statusWith({ origin: 'null' })).toBe(403)
    expect((await door.rpc('GetExtendedAgentCard', undefined)).error.code).toBe(-32004)
  })
})

describe('a caller past a limit is refused at once, whatever its tenant, and others are not [13.4]', () => {
  const expectLimited = ({ status, headers }: { status: number; headers: Headers }) =>
    expect([status, headers.get('retry-after')]).toEqual([429, '1'])

  test('on open streams, until one closes', async () => {
    await dsh.reload({
      config: {
        auth: AUTH,
        limits: {
          maxStreamsPerCaller: 1,
          maxQueuedTasksPerCaller: 2,
          maxMessageBytesPerDayPerCaller: 10_000,
        },
      },
    })
    const held = dsh.model.hold()
    const open = await door.stream('SendStreamingMessage', { message: message(held.prompt) })
    const another = (headers?: Record<string, string>) =>
      door.http('/west/message:stream', { body: { message: message('hello') }, headers })
    expectLimited(await another())
    expect((await another(as(TOKENS.bob))).status).toBe(200)
    open.drop()
    await until(async () => (await another()).status === 200)
    held.release()
  })

  test('on queued tasks', async () => {
    const held = dsh.model.hold()
    const submit = () =>
      door.http('/message:send', {
        body: {
          message: message(held.prompt, { contextId: 'full' }),
          configuration: { returnImmediately: true },
        },
      })
    expectLimited(await until(async () => [await submit()].find(({ status }) => status !== 200)))
    held.release()
  })

  test('on the bytes that it sends in a day, unless it has full access', async () => {
    const upload = (token: string, tenant: string) => {
      const sent = message('', { parts: [{ raw: 'AAAA'.repeat(3000) }] })
      return door.http(`/${tenant}/message:send`, { body: { message: sent }, headers: as(token) })
    }
    expect((await upload(TOKENS.carol, 'east')).status).toBe(200)
    const { status, headers, text } = await upload(TOKENS.carol, 'west')
    expect([status, text]).toEqual([429, expect.stringContaining('10000 bytes of messages a day')])
    expect(Number(headers.get('retry-after'))).toBeGreaterThan(3600)
    expect((await door.http('/west/tasks', { headers: as(TOKENS.carol) })).json.totalSize ?? 0).toBe(0)
    expect((await upload(TOKENS.bob, 'west')).status).toBe(200)
    await until(async () => (await upload(TOKENS.alice, 'west')).status === 200)
    await until(async () => (await upload(TOKENS.alice, 'west')).status === 200)
  })

  test('on its rate', async () => {
    await dsh.reload({ config: { auth: AUTH, limits: { maxRequestsPerSecondPerCaller: 2 } } })
    expectLimited(
      await until(async () => [await door.http(`/${marker()}/tasks`)].find(({ status }) => status !== 200)),
    )
    expect((await door.http('/tasks', { headers: as(TOKENS.bob) })).status).toBe(200)
    await until(async () => (await door.http('/tasks')).status === 200)
  })
})

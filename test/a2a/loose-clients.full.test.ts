/** What clients in the field send and expect, most of them in v0.3. Brackets cite the A2A specification. */
import { randomUUID } from 'node:crypto'
import { beforeAll, describe, expect, test } from 'vitest'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { ASK, ASK_TOOL, AUTH, envelope, message, readEvents, wire } from './support.ts'

const PAGE = 'https://app.invalid'
const LEGACY = { 'a2a-version': '' }

let dsh: Dsh
let door: ReturnType<typeof wire>

beforeAll(async () => {
  const server = { heartbeatIntervalMs: 20, corsOrigins: ['HTTPS://App.invalid:443/'] }
  const config = { auth: AUTH, server, push: { allowHosts: ['127.0.0.1'] } }
  dsh = await startDsh({ ui: false, patch: ASK_TOOL, config })
  door = wire(dsh)
})

const legacy = (method: string, params: object) => door.rpc(method, params, LEGACY)
const legacyMessage = (text: string, fields?: object) => message(text, { role: 'user', ...fields })

describe('a v0.3 request', () => {
  test('means the same in snake_case, in every field', async () => {
    const [word, context_id] = [marker(), randomUUID()]
    const first = (await legacy('message/send', { message: legacyMessage(word, { context_id }) })).result
    const parts = [{ text: 'recall' }, { file: { uri: 'urn:a', mime_type: 'a/b', bytes: null } }]
    const sent = {
      message_id: 'snake',
      role: 'user',
      parts,
      context_id,
      contextId: null,
      reference_task_ids: ['r'],
    }
    const configuration = { history_length: 1, push_notification_config: { id: 'hook', url: dsh.model.url } }
    const { result } = await legacy('message/send', { message: sent, configuration })
    expect(result).toMatchObject({
      contextId: first.contextId,
      artifacts: [{ parts: [{ text: word }] }],
      history: [{ messageId: 'snake', referenceTaskIds: ['r'], parts: [{}, { file: { mimeType: 'a/b' } }] }],
    })
    const hook = { id: result.id, push_notification_config_id: 'hook' }
    expect((await legacy('tasks/pushNotificationConfig/get', hook)).result.pushNotificationConfig.id).toBe(
      'hook',
    )
    expect((await legacy('tasks/get', { id: result.id, history_length: 0 })).result.history ?? []).toEqual([])
    const late = await legacy('message/send', { message: legacyMessage('more', { task_id: result.id }) })
    expect(late.error.code).toBe(-32004)
  })

  test('keeps its conversation if the contextId is beside the message', async () => {
    const { result } = await legacy('message/send', { message: legacyMessage('hello'), contextId: 'beside' })
    expect(result.contextId).toBe('beside')
  })

  test.each([
    [{ text: 'hello' }, { kind: 'text', text: 'hello' }],
    [
      { type: 'text', kind: null, text: 'hello', data: null },
      { kind: 'text', text: 'hello' },
    ],
    [{ data: { snake_key: 1 } }, { kind: 'data', data: { snake_key: 1 } }],
    [{ file: { bytes: 'AP8=', name: 'a' } }, { kind: 'file', file: { bytes: 'AP8=', name: 'a' } }],
    [
      { raw: 'AP8=', mediaType: 'a/b' },
      { kind: 'file', file: { bytes: 'AP8=', mimeType: 'a/b' } },
    ],
    [{ url: 'urn:a' }, { kind: 'file', file: { uri: 'urn:a' } }],
  ])('takes the part %j on both HTTP bindings', async (part, meant) => {
    const { result } = await legacy('message/send', { message: legacyMessage('', { parts: [part] }) })
    const body = { message: legacyMessage('', { parts: [part] }) }
    const { task } = (await door.http('/v1/message:send', { body, headers: LEGACY })).json
    for (const { id } of [result, task]) {
      expect((await legacy('tasks/get', { id })).result.history[0].parts).toEqual([meant])
    }
  })

  test.each([{}, { text: 'a', data: {} }, { kind: 'data', text: 'a' }, { kind: 'image', text: 'a' }])(
    'refuses the part %j, which could mean more than one thing',
    async (part) => {
      const { error } = await legacy('message/send', { message: legacyMessage('', { parts: [part] }) })
      expect(error.message).toMatch(/parts\[0\] must have exactly one/)
    },
  )
})

describe('a v0.3 stream', () => {
  test('is final on the question that closes it, and on no question that was answered', async () => {
    const asking = await door.stream('message/stream', { message: legacyMessage(ASK) }, LEGACY)
    await asking.ended
    expect(asking.events.at(-1)!.result).toMatchObject({ status: { state: 'input-required' }, final: true })

    const [{ id, result: task }] = asking.events
    await door.send('red', { taskId: task.id })
    const replay = await door.stream(
      'tasks/resubscribe',
      { id: task.id },
      { ...LEGACY, 'last-event-id': `${id}` },
    )
    await replay.ended
    const finals = replay.events.filter(({ result }) => result.final)
    expect(finals.map(({ result }) => result.status.state)).toEqual(['completed'])
  })

  test.each([
    ['message/stream', { message: legacyMessage('hello', { taskId: 'invented' }) }, {}, 200, -32001],
    ['message/stream', {}, {}, 200, -32602],
    ['tasks/resubscribe', { id: 'invented' }, {}, 200, -32001],
    ['message/stream', {}, { authorization: '', accept: 'text/event-stream' }, 401, -32000],
  ])(
    'that is refused gets the error as an event: %s %j %j',
    async (method, params, headers, status, code) => {
      const response = await door.request('/', {
        body: envelope(method, params),
        headers: { ...LEGACY, ...headers },
      })
      const stream = readEvents(response)
      await stream.ended
      expect([response.status, response.headers.get('content-type')]).toEqual([status, 'text/event-stream'])
      expect(stream.events).toMatchObject([{ error: { code } }])
    },
  )

  test('has no blank line after a heartbeat', async () => {
    const held = dsh.model.hold()
    const body = envelope('message/stream', { message: legacyMessage(held.prompt) })
    let text = ''
    for await (const chunk of (await door.request('/', { body, headers: LEGACY })).body!) {
      text += Buffer.from(chunk).toString()
      if (text.split(': heartbeat').length > 2) held.release()
    }
    for (const event of text.trimEnd().split('\n\n')) expect(event).toMatch(/^data: /m)
  })
})

test('a client that joins all chunks has the answer on a new line, and one that replaces has it alone', async () => {
  const prompt = marker()
  const narrated = ['Let me look.', { tool: 'glob', arguments: { pattern: '*' } }]
  dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'The verdict.' : narrated))
  const stream = await door.stream('SendStreamingMessage', { message: message(prompt) })
  await stream.ended
  const chunks = stream.events.flatMap(({ result }) => result.artifactUpdate?.artifact.parts ?? [])
  expect(chunks.map(({ text }) => text).join('')).toBe('Let me look.\n\nThe verdict.')
  expect(stream.answer).toBe('The verdict.')
})

test.each([
  ['tasks/send', '', /Send message\/send, .*contextId/],
  [
    'tasks/sendSubscribe',
    '1.0',
    /Send SendStreamingMessage, or message\/stream with the header "A2A-Version: 0.3"/,
  ],
  ['tasks/get', '1.0', /Send GetTask, or tasks\/get with the header "A2A-Version: 0.3"/],
  ['ListTasks', '0.3', /Send ListTasks with the header "A2A-Version: 1.0"/],
  ['chat', '1.0', /It has SendMessage, /],
])('%s under the version "%s" is told what to send instead [3.6.2]', async (method, version, remedy) => {
  const { text } = await door.http('/', { body: envelope(method, {}), headers: { 'a2a-version': version } })
  const { error } = JSON.parse(text.slice(text.indexOf('{')))
  expect(error).toMatchObject({ code: -32601, message: expect.stringMatching(remedy) })
})

describe('the card', () => {
  test.each([
    '/',
    '/.well-known/agent.json',
    '//.well-known/agent-card.json',
    '/west/.well-known/agent-card.json',
    '/.well-known/.well-known/agent-card.json',
  ])('is at %s, for any page [8.2]', async (path) => {
    const { json, headers } = await door.http(path, { headers: { ...LEGACY, authorization: '' } })
    expect([json.url, headers.get('access-control-allow-origin')]).toEqual([dsh.url, '*'])
  })

  test('is extended where v0.2 looks for that, with a token [13.3]', async () => {
    const path = '/agent/authenticatedExtendedCard'
    expect((await door.http(path, { headers: LEGACY })).json.skills.at(-1).id).toBe('full-access')
    expect((await door.http(path, { headers: { authorization: '' } })).status).toBe(401)
  })
})

describe('a web page', () => {
  async function preflight(path: string, method: string, origin: string) {
    const headers = {
      origin,
      'access-control-request-method': method,
      'access-control-request-headers': 'a2a-version',
    }
    const response = await fetch(dsh.url + path, { method: 'OPTIONS', headers })
    return [
      response.status,
      ...['origin', 'headers'].map((name) => response.headers.get(`access-control-allow-${name}`)),
    ]
  }

  test('of any origin may ask for the card, and only a listed one for more', async () => {
    const other = 'https://other.invalid'
    expect(await preflight('/.well-known/agent-card.json', 'GET', other)).toEqual([204, '*', 'a2a-version'])
    expect(await preflight('/', 'POST', other)).toEqual([403, null, null])
    expect(await preflight('/', 'POST', PAGE)).toEqual([204, PAGE, 'a2a-version'])
  })

  test('that is listed may read results, streams and refusals, and still needs a token', async () => {
    const seen = async (path: string, headers: object, body?: object) => {
      const response = await door.http(path, { body, headers: { origin: PAGE, ...headers } })
      return [response.status, response.headers.get('access-control-allow-origin')]
    }
    expect(await seen('/message:stream', {}, { message: message('hello') })).toEqual([200, PAGE])
    expect(await seen('/tasks', { authorization: '' })).toEqual([401, PAGE])
    expect(await seen('/tasks', { origin: 'https://other.invalid' })).toEqual([200, null])
    await dsh.reload({ config: { auth: { mode: 'none' }, server: { corsOrigins: [PAGE] } } })
    expect(await seen('/tasks', {})).toEqual([200, PAGE])
    expect(await seen('/tasks', { origin: 'https://other.invalid' })).toEqual([403, null])
  })
})

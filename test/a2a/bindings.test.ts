/** One behaviour on every binding, with the official client. Brackets cite the A2A specification. */
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import * as A2A from '@a2a-js/sdk'
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import {
  LegacyJsonRpcTransport,
  LegacyRestTransport,
  parseLegacyAgentCard,
} from '@a2a-js/sdk/compat/v0_3/client'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, connect, stateOf, statusTextOf, textOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { ASK, ASK_TOOL, AUTH, message, TOKENS, wire } from './support.ts'

let dsh: Dsh

beforeAll(async () => {
  const config = { auth: AUTH, server: { grpcPort: 0 }, push: { allowHosts: ['127.0.0.1'] } }
  dsh = await startDsh({ ui: false, patch: ASK_TOOL, config })
})

/** gRPC takes its token as metadata, which the client sends from each call's service parameters. */
function grpcAs(token: string, options?: object) {
  const factory = new GrpcTransportFactory(options)
  const withToken = (transport: any, name: string | symbol) =>
    typeof transport[name] !== 'function'
      ? transport[name]
      : (params: unknown, { serviceParameters, ...rest }: any = {}) =>
          transport[name](params, {
            ...rest,
            serviceParameters: { ...serviceParameters, authorization: `Bearer ${token}` },
          })
  const create = async (url: string, card: A2A.AgentCard) =>
    new Proxy(await factory.create(url, card), { get: withToken })
  return { protocolName: factory.protocolName, create }
}

const TRANSPORTS = {
  'JSON-RPC': (fetchImpl: typeof fetch) => new JsonRpcTransportFactory({ fetchImpl }),
  'HTTP+JSON': (fetchImpl: typeof fetch) => new RestTransportFactory({ fetchImpl }),
  gRPC: (_: unknown, token: string) => grpcAs(token),
}

const failsWith = (work: Promise<unknown>, reason: string) => expect(work).rejects.toMatchObject({ reason })
const statesIn = (events: A2A.StreamResponse[]) =>
  events.flatMap(({ payload }) => (payload && 'status' in payload.value ? stateOf(payload.value) : []))

describe.each(Object.entries(TRANSPORTS))('over %s', (_name, transport) => {
  const clientOf = (token: string, tenant?: string) =>
    connect(dsh.url, { token, tenant, transport: (fetchImpl) => transport(fetchImpl, token) })
  const subscribe = (client: Client, id: string) =>
    client.sdk.resubscribeTask(A2A.SubscribeToTaskRequest.fromJSON({ id }))
  let alice: Client

  beforeAll(async () => {
    alice = await clientOf(TOKENS.alice)
  })

  test('a send blocks until the task ends, and its answer is one artifact of joined text [3.2.2, 3.7]', async () => {
    const prompt = marker()
    dsh.model.on(prompt, ['one ', 'two ', 'three'])
    const task = await alice.send(prompt)
    expect(stateOf(task)).toBe('completed')
    expect(task.artifacts.map(({ parts }) => parts.map(({ content }) => content?.value))).toEqual([
      ['one two three'],
    ])
    expect(task.status!.timestamp).toMatch(/^\d{4}-.*Z$/)
    expect(task.metadata!.usage.outputTokens).toBeGreaterThan(0)
    expect(await alice.get(task.id)).toEqual(task)
  })

  test('a caller that accepts only JSON gets a data part', async () => {
    const prompt = marker()
    dsh.model.on(prompt, '[1, null]')
    const request = alice.request(prompt, {}, { acceptedOutputModes: ['application/json'] })
    const { artifacts } = (await alice.sdk.sendMessage(request)) as A2A.Task
    expect(artifacts[0].parts[0].content).toEqual({ $case: 'data', value: [1, null] })
  })

  test("a schema in the request's metadata counts as the message's, and nothing else there is kept", async () => {
    const prompt = marker()
    dsh.model.on(prompt, '{"a": 1}')
    const metadata = { outputSchema: true, other: 1 }
    const request = { ...alice.request(prompt, { metadata: { own: 2 } }), metadata }
    const { artifacts, history } = (await alice.sdk.sendMessage(request)) as A2A.Task
    expect(artifacts[0].parts[0].content).toEqual({ $case: 'data', value: { a: 1 } })
    expect(history[0].metadata).toEqual({ own: 2, outputSchema: true })
  })

  test.each([
    [{ repository: { name: 'unlisted' } }, {}, /repositor/],
    [{ workspace: 7 }, {}, /metadata.workspace must be/],
    [{ inputRequestId: 'closed' }, {}, /names no open request/],
    [{ outputSchema: true }, { outputSchema: {} }, /message.metadata.outputSchema differ/],
  ])("the request's metadata %j is not ignored beside the message's %j", async (metadata, own, reason) => {
    const request = { ...alice.request('hello', { metadata: own }), metadata }
    await expect(alice.sdk.sendMessage(request)).rejects.toThrow(reason)
  })

  test("a client's contextId is kept, and its conversation remembers [3.4.1]", async () => {
    const [contextId, word] = [randomUUID(), marker()]
    await alice.send(word, { contextId })
    const task = await alice.send('recall', { contextId })
    expect([task.contextId, answerOf(task)]).toEqual([contextId, word])
  })

  test('a stream is the task, then its updates up to the end [3.1.2]', async () => {
    const events = await Array.fromAsync(alice.stream('hello'))
    expect(events[0].payload!.$case).toBe('task')
    expect(statesIn(events)).toEqual(['submitted', 'working', 'completed'])
    const chunks = events.flatMap(({ payload }) =>
      payload?.$case === 'artifactUpdate' ? payload.value.artifact!.parts : [],
    )
    expect(textOf(chunks)).toBe('echo: hello')
  })

  test('a task returned at once can be read, followed and cancelled, and stays cancelled [3.1.5, 3.3.1]', async () => {
    const held = dsh.model.hold()
    const { id } = await alice.submit(held.prompt)
    expect(stateOf(await alice.get(id))).toMatch(/submitted|working/)
    await held.reached()
    const events = subscribe(alice, id)
    expect((await events.next()).value!.payload!.$case).toBe('task')
    expect(stateOf(await alice.cancel(id))).toBe('canceled')
    expect(statesIn(await Array.fromAsync(events))).toEqual(['canceled'])
    held.release()
    expect(stateOf(await alice.cancel(id))).toBe('canceled')
  })

  test('a finished task takes no message, subscription or cancel [3.1.1, 3.1.5, 3.1.6]', async () => {
    const { id } = await alice.send('hello')
    await failsWith(alice.send('more', { taskId: id }), 'UNSUPPORTED_OPERATION')
    await failsWith(subscribe(alice, id).next(), 'UNSUPPORTED_OPERATION')
    await failsWith(alice.cancel(id), 'TASK_NOT_CANCELABLE')
  })

  test('a question comes as text and data, and a taskId alone continues the task [3.4.2, 3.4.3]', async () => {
    const asked = await alice.send(ASK)
    expect([stateOf(asked), statusTextOf(asked)]).toEqual(['input-required', 'Which colour?\n- red\n- blue'])
    expect(asked.status!.message!.parts[1].content!.value).toMatchObject({
      kind: 'question',
      questions: [{ id: 'colour' }],
    })
    await failsWith(alice.send('red', { taskId: asked.id, contextId: 'another' }), 'INVALID_PARAMS')
    await failsWith(
      alice.send('red', { taskId: asked.id, metadata: { inputRequestId: 'old' } }),
      'INVALID_PARAMS',
    )
    const parts = [{ data: { answers: [{ id: 'colour', selected: ['blue'] }] } }]
    const task = await alice.send('', { taskId: asked.id, parts })
    expect([task.id, task.contextId, stateOf(task)]).toEqual([asked.id, asked.contextId, 'completed'])
    expect(answerOf(task)).toContain('Answer: blue')

    const historyOf = async (historyLength?: number) =>
      (await alice.sdk.getTask({ id: task.id, tenant: '', historyLength })).history.map(
        ({ role }) => A2A.Role[role],
      )
    expect(await historyOf()).toEqual(['ROLE_USER', 'ROLE_AGENT', 'ROLE_USER'])
    expect(await historyOf(2)).toEqual(['ROLE_AGENT', 'ROLE_USER'])
    expect(await historyOf(0)).toEqual([])
  })

  test('a repeated message gets its first task, and other content under its id is refused [3.3.1]', async () => {
    const [prompt, messageId] = [marker(), randomUUID()]
    const first = await alice.send(prompt, { messageId })
    expect(await alice.send(prompt, { messageId })).toEqual(first)
    expect(statesIn(await Array.fromAsync(alice.stream(prompt, { messageId })))).toEqual(['completed'])
    expect(dsh.model.requestsFor(prompt)).toHaveLength(1)
    await failsWith(alice.send('something else', { messageId }), 'INVALID_PARAMS')
    const theirs = await (await clientOf(TOKENS.bob)).send(prompt, { messageId })
    expect(theirs.id).not.toBe(first.id)
  })

  test("another caller's or tenant's task looks like one that does not exist [13.1]", async () => {
    const { id, contextId } = await alice.send(marker())
    await failsWith(alice.send('hello', { taskId: 'chosen-by-the-client' }), 'TASK_NOT_FOUND')
    for (const [token, tenant] of [
      [TOKENS.carol, ''],
      [TOKENS.alice, 'east coast'],
    ]) {
      const other = await clientOf(token, tenant)
      const key = { tenant, taskId: id, id: 'hook', pageSize: 0, pageToken: '' }
      const attempts = [
        () => other.get(id),
        () => other.cancel(id),
        () => other.send('hello', { taskId: id }),
        () => other.sdk.resubscribeTask({ id, tenant }).next(),
        () =>
          other.sdk.createTaskPushNotificationConfig(
            A2A.TaskPushNotificationConfig.fromJSON({ ...key, url: dsh.url }),
          ),
        () => other.sdk.getTaskPushNotificationConfig(key),
        () => other.sdk.listTaskPushNotificationConfig(key),
        () => other.sdk.deleteTaskPushNotificationConfig(key),
      ]
      for (const attempt of attempts) await failsWith(attempt(), 'TASK_NOT_FOUND')
      expect(
        (await other.sdk.listTasks(A2A.ListTasksRequest.fromJSON({ tenant, contextId }))).totalSize,
      ).toBe(0)
      expect(answerOf(await other.send('recall', { contextId }))).toBe('nothing')
    }
  })

  test('tasks are listed newest first, a page at a time, without their bulk unless asked [3.1.4]', async () => {
    const contextId = randomUUID()
    const sent = []
    for (const text of ['a', 'b', 'c']) sent.push(await alice.send(text, { contextId }))
    const list = (fields: object) =>
      alice.sdk.listTasks(A2A.ListTasksRequest.fromJSON({ contextId, ...fields }))
    const first = await list({ pageSize: 2 })
    const last = await list({
      pageSize: 2,
      pageToken: first.nextPageToken,
      includeArtifacts: true,
      historyLength: 1,
    })
    expect(first).toMatchObject({
      totalSize: 3,
      tasks: [2, 1].map((n) => ({ id: sent[n].id, artifacts: [] })),
    })
    expect(last).toMatchObject({ nextPageToken: '', tasks: [sent[0]] })
    expect((await list({ statusTimestampAfter: sent[1].status!.timestamp })).totalSize).toBe(2)
    expect((await list({ status: 'TASK_STATE_FAILED' })).tasks).toEqual([])
    await failsWith(list({ pageSize: 101 }), 'INVALID_PARAMS')
  })

  test('push notification configs are created, read, listed and deleted [3.1.7-3.1.10]', async () => {
    const { id: taskId } = await alice.send(ASK)
    const key = { tenant: '', taskId, id: 'hook', pageSize: 0, pageToken: '' }
    const config = A2A.TaskPushNotificationConfig.fromJSON({ ...key, url: `${dsh.url}/hook` })
    expect(await alice.sdk.createTaskPushNotificationConfig(config)).toEqual(config)
    expect(await alice.sdk.getTaskPushNotificationConfig(key)).toEqual(config)
    expect((await alice.sdk.listTaskPushNotificationConfig(key)).configs).toEqual([config])
    await alice.sdk.deleteTaskPushNotificationConfig(key)
    await alice.sdk.deleteTaskPushNotificationConfig(key)
    await failsWith(alice.sdk.getTaskPushNotificationConfig(key), 'TASK_NOT_FOUND')
  })

  test('the extended card tells a caller its access, and a wrong token gets nothing [13.3]', async () => {
    const skillsOf = async (token: string) =>
      (await (await clientOf(token)).sdk.getAgentCard()).skills.map(({ id }) => id)
    expect(await skillsOf(TOKENS.alice)).toEqual(['general', 'full-access'])
    expect(await skillsOf(TOKENS.carol)).toEqual(['general', 'workspace-access'])
    await expect(skillsOf('wrong')).rejects.toThrow(/bearer token is not one/)
    await expect((await clientOf('wrong')).stream('hello').next()).rejects.toThrow(/bearer token is not one/)
  })

  test('a message without content is refused [5.7]', async () => {
    for (const parts of [[], [{}], [{ text: ' \n' }]])
      await failsWith(alice.send('', { parts }), 'INVALID_PARAMS')
  })

  test("an upload above the client's 4 MiB limit for replies is not sent back to it [3.2.4]", async () => {
    const parts = [{ raw: Buffer.alloc(4_500_000).toString('base64'), filename: 'large.bin' }]
    expect(statesIn(await Array.fromAsync(alice.stream('', { parts }))).at(-1)).toBe('completed')
  })
})

test('a page of large tasks ends early, and the next one has the rest [3.1.4]', async () => {
  const door = wire(dsh)
  const fields = { contextId: randomUUID(), metadata: { padding: 'x'.repeat(6_000_000) } }
  const ids = []
  for (const text of ['a', 'b', 'c']) ids.unshift((await door.send(text, fields)).id)
  const list = async (pageToken?: string) =>
    (await door.rpc('ListTasks', { contextId: fields.contextId, historyLength: 1, pageToken })).result
  // How many fit in a page depends on the heap.
  const pages = [await list()]
  while (pages.at(-1).nextPageToken) pages.push(await list(pages.at(-1).nextPageToken))
  expect(pages.length).toBeGreaterThan(1)
  expect(pages.flatMap(({ tasks }) => tasks.map(({ id }: A2A.Task) => id))).toEqual(ids)
})

describe('a task that waits', () => {
  test('for approval says so in data too, and takes data as the answer [3.4.3]', async () => {
    const alice = await dsh.client({ token: TOKENS.alice })
    const path = join(dsh.workspace, marker())
    const escalation = { sandbox_permissions: 'danger-full-access', justification: 'the test asks for it' }
    const { id, status } = await alice.send(call('write', { file_path: path, content: '', ...escalation }))
    expect(status!.message!.parts[1].content!.value).toMatchObject({ kind: 'approval', toolName: 'write' })
    await alice.send('', { taskId: id, parts: [{ data: { approved: true } }] })
    expect(existsSync(path)).toBe(true)
  })

  test('behind a question names the task that holds it, and both can be cancelled [3.1.5]', async () => {
    const alice = await dsh.client({ token: TOKENS.alice })
    const asking = await alice.send(ASK)
    const { id } = await alice.submit('hello', { contextId: asking.contextId })
    expect(statusTextOf(await alice.get(id))).toContain(`Waiting for task ${asking.id}`)
    expect([await alice.cancel(id), await alice.cancel(asking.id)].map(stateOf)).toEqual([
      'canceled',
      'canceled',
    ])
  })
})

describe('a v0.3 client [3.6.2]', () => {
  const fetchImpl: typeof fetch = (url, init) =>
    fetch(url, {
      ...init,
      headers: { ...(init?.headers as object), authorization: `Bearer ${TOKENS.alice}` },
    })
  const fetchCard = async () => (await fetch(`${dsh.url}/.well-known/agent-card.json`)).json() as Promise<any>
  const CLIENTS = {
    'JSON-RPC': async () =>
      new LegacyJsonRpcTransport({
        endpoint: parseLegacyAgentCard(await fetchCard()).supportedInterfaces[0].url,
        fetchImpl,
      }),
    async 'HTTP+JSON'() {
      const { url } = (await fetchCard()).additionalInterfaces.find(
        ({ transport }) => transport === 'HTTP+JSON',
      )
      return new LegacyRestTransport({ endpoint: url, fetchImpl })
    },
    async gRPC() {
      const card = A2A.AgentCard.fromJSON(await fetchCard())
      card.supportedInterfaces = card.supportedInterfaces.filter(
        ({ protocolVersion }) => protocolVersion === '0.3',
      )
      const transports = [grpcAs(TOKENS.alice, { legacyCompat: { enabled: true } })]
      return new ClientFactory({ transports }).createFromAgentCard(card)
    },
  }

  test.each(Object.entries(CLIENTS))('sends, streams and cancels over %s', async (_name, create) => {
    const client = await create()
    const request = (text: string, returnImmediately = false) =>
      A2A.SendMessageRequest.fromJSON({ message: message(text), configuration: { returnImmediately } })
    expect(client.protocolVersion).toBe('0.3')
    expect(answerOf((await client.sendMessage(request('hello'))) as A2A.Task)).toBe('echo: hello')
    expect(statesIn(await Array.fromAsync(client.sendMessageStream(request('hello'))))).toEqual([
      'submitted',
      'working',
      'completed',
    ])
    const { id } = (await client.sendMessage(request(dsh.model.hold().prompt, true))) as A2A.Task
    expect(stateOf(await client.cancelTask(A2A.CancelTaskRequest.fromJSON({ id })))).toBe('canceled')
  })

  test('has parts, questions, webhooks, errors and the extended card over HTTP+JSON too', async () => {
    const client = await CLIENTS['HTTP+JSON']()
    const send = async (text: string, fields?: object) =>
      (await client.sendMessage(
        A2A.SendMessageRequest.fromJSON({ message: message(text, fields) }),
      )) as A2A.Task
    const asked = await send(ASK)
    expect(stateOf(asked)).toBe('input-required')
    expect(asked.status!.message!.parts[1].content!.value).toMatchObject({ kind: 'question' })

    const hook = A2A.TaskPushNotificationConfig.fromJSON({ taskId: asked.id, id: 'a', url: dsh.model.url })
    const hooks = A2A.ListTaskPushNotificationConfigsRequest.fromJSON({ taskId: asked.id })
    expect(await client.createTaskPushNotificationConfig(hook)).toEqual(hook)
    expect(await client.getTaskPushNotificationConfig(hook)).toEqual(hook)
    expect((await client.listTaskPushNotificationConfig(hooks)).configs).toEqual([hook])
    await client.deleteTaskPushNotificationConfig(hook)
    await failsWith(client.getTaskPushNotificationConfig(hook), 'TASK_NOT_FOUND')

    const parts = [{ data: { my_key: 1 } }, { raw: 'AP8=', mediaType: 'a/b' }, { url: 'urn:a' }]
    await send('', { taskId: asked.id, parts })
    const { history } = await client.getTask(A2A.GetTaskRequest.fromJSON({ id: asked.id }))
    expect(history.at(-1)!.parts.map((part) => A2A.Part.toJSON(part))).toEqual(parts)
    const card = await client.getExtendedAgentCard({ tenant: '' })
    expect([card.skills.at(-1)!.id, Object.keys(card.securitySchemes)]).toEqual(['full-access', ['bearer']])

    const body = { message: message('', { content: [{ text: {} }] }) }
    const refused = await wire(dsh).http('/v1/message:send', { body, headers: { 'a2a-version': '' } })
    expect([refused.status, refused.json.code]).toEqual([400, -32602])
  })

  test('that configures a send without a word on blocking still gets the answer', async () => {
    const sent = message('', { role: 'user', parts: [{ kind: 'text', text: 'hello' }] })
    const params = { message: sent, configuration: { acceptedOutputModes: ['text/plain'] } }
    const { result } = await wire(dsh).rpc('message/send', params, { 'a2a-version': '' })
    expect(result.status.state).toBe('completed')
  })

  test('that accepts only JSON gets a data part, on both bindings', async () => {
    const text = marker()
    dsh.model.on(text, '{"a": 1}')
    const configuration = { acceptedOutputModes: ['application/json'], blocking: true }
    const headers = { 'a2a-version': '' }
    const params = { message: message('', { role: 'user', parts: [{ kind: 'text', text }] }), configuration }
    const { result } = await wire(dsh).rpc('message/send', params, headers)
    expect(result.artifacts[0].parts).toMatchObject([{ kind: 'data', data: { a: 1 } }])
    const body = { message: message('', { content: [{ text }] }), configuration }
    const { json } = await wire(dsh).http('/v1/message:send', { body, headers })
    expect(json.task.artifacts[0].parts).toMatchObject([{ data: { data: { a: 1 } } }])
  })

  test("has its request's metadata read on both bindings, and passed over if it is no object", async () => {
    const text = marker()
    dsh.model.on(text, '{"a": 1}')
    const headers = { 'a2a-version': '' }
    const metadata = { outputSchema: true }
    const send = async (given: unknown) => {
      const params = { message: message(text, { role: 'user' }), metadata: given }
      return (await wire(dsh).rpc('message/send', params, headers)).result.artifacts[0].parts
    }
    expect(await send(metadata)).toMatchObject([{ kind: 'data', data: { a: 1 } }])
    expect(await send([])).toMatchObject([{ kind: 'text' }])
    const body = { message: message(text), configuration: { blocking: true }, metadata }
    const { json } = await wire(dsh).http('/v1/message:send', { body, headers })
    expect(json.task.artifacts[0].parts).toMatchObject([{ data: { data: { a: 1 } } }])
  })

  test('that names no version is answered in v0.3, and its parts are checked too', async () => {
    const send = (parts: object[]) =>
      wire(dsh).rpc('message/send', { message: message('', { role: 'user', parts }) }, { 'a2a-version': '' })
    expect((await send([{ kind: 'text', text: 'hello' }])).result).toMatchObject({
      kind: 'task',
      status: { state: 'completed' },
    })
    for (const part of [
      { kind: 'text', text: {} },
      { kind: 'file' },
      { kind: 'file', file: {} },
      { kind: 'file', file: { bytes: null } },
    ]) {
      expect((await send([part])).error.code).toBe(-32602)
    }
  })
})

test('a gRPC stream that the node ends in a reload ends with an error [10.6]', async () => {
  const alice = await dsh.client({ token: TOKENS.alice, transport: () => grpcAs(TOKENS.alice) })
  const held = dsh.model.hold()
  const ending = Array.fromAsync(alice.stream(held.prompt)).catch((error) => error)
  await held.reached()
  await dsh.reload()
  expect((await ending).message).toMatch(/stopping/)
})

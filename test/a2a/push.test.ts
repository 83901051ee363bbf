/** Webhooks, against receivers of the test's own on loopback. Brackets cite the A2A specification. */
import { beforeAll, describe, expect, test } from 'vitest'
import { Guard } from '../../src/doors/a2a/push/guard.ts'
import { MAX_POSTS_PER_CALLER } from '../../src/doors/a2a/push/post-limit.ts'
import { Poster } from '../../src/doors/a2a/push/poster.ts'
import { cleanUp } from '../support/cleanup.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { ASK, ASK_TOOL, AUTH, message, TOKENS, wire } from './support.ts'
import { SILENT, startReceiver } from './webhook-receiver.ts'

const WHOLE_TASK = ['SUBMITTED', 'WORKING', 'COMPLETED']

describe('a webhook', () => {
  const config = { auth: AUTH, push: { allowHosts: ['127.0.0.1'] }, limits: { maxWebhooksPerTask: 2 } }
  let dsh: Dsh
  let door: ReturnType<typeof wire>

  beforeAll(async () => {
    dsh = await startDsh({ ui: false, patch: ASK_TOOL, config })
    door = wire(dsh)
  })

  const register = (taskId: string, hook: object) =>
    door.rpc('CreateTaskPushNotificationConfig', { taskId, ...hook })

  test('given with a message gets what a stream gets, with its credentials [4.3.3]', async () => {
    const receiver = await startReceiver()
    const hook = {
      url: receiver.url,
      token: 'my-token',
      authentication: { scheme: 'Bearer', credentials: 'my-key' },
    }
    const params = { message: message('hello'), configuration: { taskPushNotificationConfig: hook } }
    const stream = await door.stream('SendStreamingMessage', params)
    await Promise.all([stream.ended, receiver.hears('COMPLETED')])
    expect(receiver.posts.map(({ body }) => body)).toEqual(stream.events.map(({ result }) => result))
    expect(receiver.posts[0].headers).toMatchObject({
      'content-type': 'application/a2a+json',
      authorization: 'Bearer my-key',
      'x-a2a-notification-token': 'my-token',
    })
  })

  test('that fails is retried in order, also after a crash, and its secrets show nowhere [4.3.3, 13.2]', async () => {
    const receiver = await startReceiver(503)
    const [token, credentials, query] = [marker(), marker(), marker()]
    const hook = { url: `${receiver.url}?${query}`, token, authentication: { scheme: 'Bearer', credentials } }
    const { id: taskId } = await door.send('hello', {}, { taskPushNotificationConfig: hook })
    await until(() => receiver.posts.length >= 2)
    expect(receiver.posts.every(({ body }) => body.task)).toBe(true)
    await dsh.kill()
    receiver.status = 200
    await dsh.start()
    await receiver.hears('COMPLETED')
    expect(receiver.states).toEqual(WHOLE_TASK)
    expect(dsh.output).toContain('will be retried')
    expect(dsh.output).not.toMatch(new RegExp([token, credentials, query].join('|')))
    const { text } = await door.http(`/tasks/${taskId}/pushNotificationConfigs`)
    expect(text).toContain(receiver.url)
    expect(text).not.toMatch(new RegExp(`${token}|${credentials}`))
  })

  test('that rejects an event still gets the later ones', async () => {
    const receiver = await startReceiver(413)
    await door.send('hello', {}, { taskPushNotificationConfig: { url: receiver.url } })
    await until(() => receiver.posts.at(-1)?.body.statusUpdate?.status.state === 'TASK_STATE_COMPLETED')
    expect(receiver.posts.filter(({ body }) => body.task)).toHaveLength(1)
  })

  test('hears from its registration to its deletion, and once if it is given twice [3.1.7, 3.1.10]', async () => {
    const [twice, deleted] = [await startReceiver(), await startReceiver()]
    const { id: taskId } = await door.send(ASK)
    await register(taskId, { url: twice.url })
    await register(taskId, { url: deleted.url, id: 'deleted' })
    expect((await register(taskId, { url: deleted.url, id: 'third' })).error.message).toContain('2 webhooks')
    await door.rpc('DeleteTaskPushNotificationConfig', { taskId, id: 'deleted' })
    await door.send('red', { taskId }, { taskPushNotificationConfig: { url: twice.url } })
    await twice.hears('COMPLETED')
    expect([twice.states, deleted.states]).toEqual([WHOLE_TASK, []])
  })

  test('that an answer gives again with a new token goes on with that one', async () => {
    const receiver = await startReceiver()
    const withToken = (token: string) => ({ taskPushNotificationConfig: { url: receiver.url, token } })
    const { id: taskId } = await door.send(ASK, {}, withToken('old'))
    await receiver.hears('INPUT_REQUIRED')
    await door.send('red', { taskId }, withToken('new'))
    await receiver.hears('COMPLETED')
    expect(receiver.posts.at(-1)!.headers['x-a2a-notification-token']).toBe('new')
  })

  test('is refused past the limit of its task, also when several are registered at once', async () => {
    const { url } = await startReceiver()
    const { id: taskId } = await door.send(ASK)
    await Promise.all(Array.from('abcdefgh', (id) => register(taskId, { url, id })))
    expect((await door.rpc('ListTaskPushNotificationConfigs', { taskId })).result.configs).toHaveLength(2)
    await door.rpc('CancelTask', { id: taskId })
  })

  test('that is registered too late still hears how the task ended [3.1.7]', async () => {
    const receiver = await startReceiver()
    await register((await door.send('hello')).id, { url: receiver.url })
    await receiver.hears('COMPLETED')
    expect(receiver.posts).toHaveLength(1)
  })

  test("of a v0.3 client gets that version's whole tasks [3.6.2]", async () => {
    const receiver = await startReceiver()
    const legacy = { 'a2a-version': '0.3' }
    const sent = message('', { role: 'user', parts: [{ kind: 'text', text: 'hello' }] })
    const configuration = { pushNotificationConfig: { url: receiver.url } }
    const { id } = (await door.rpc('message/send', { message: sent, configuration }, legacy)).result
    await receiver.hears('completed')
    expect(receiver.posts.at(-1)!.body).toMatchObject({
      kind: 'task',
      artifacts: [{ parts: [{ text: 'echo: hello' }] }],
    })
    expect(
      (await door.rpc('tasks/pushNotificationConfig/get', { id }, legacy)).result.pushNotificationConfig.url,
    ).toBe(receiver.url)
  })

  test('is not followed when it redirects [13.2]', async () => {
    const elsewhere = await startReceiver()
    const receiver = await startReceiver(307, { location: elsewhere.url })
    await door.send('hello', {}, { taskPushNotificationConfig: { url: receiver.url } })
    await until(() => receiver.posts.length >= 2)
    expect(elsewhere.posts).toEqual([])
  })

  test('that could not be posted as given is refused with its message [13.2]', async () => {
    const { url } = await startReceiver()
    const prompt = marker()
    const hooks = [
      {},
      { url: 'file:///hook' },
      { url: `${url}?${'secret'.repeat(2000)}` },
      { url: url.replace('//', '//me:secret@') },
      { url, token: 'secret\r\nx: y' },
      { url, authentication: { credentials: 'secret' } },
    ]
    for (const hook of hooks) {
      const { error } = await door.rpc('SendMessage', {
        message: message(prompt),
        configuration: { taskPushNotificationConfig: hook },
      })
      expect(error).toMatchObject({ code: -32602, message: expect.not.stringContaining('secret') })
    }
    expect(dsh.model.requestsFor(prompt)).toEqual([])
  })

  test("that hangs takes only its caller's share of the sockets, and of the backlog", async () => {
    const limit = MAX_POSTS_PER_CALLER + 4
    await dsh.reload({
      config: { ...config, limits: { maxWebhooksPerTask: 100, maxWebhooksPerCaller: limit } },
    })
    const [silent, healthy] = [await startReceiver(SILENT), await startReceiver()]
    const bob = { authorization: `Bearer ${TOKENS.bob}` }
    const { id: taskId } = (await door.rpc('SendMessage', { message: message('hello') }, bob)).result.task
    const path = `/tasks/${taskId}/pushNotificationConfigs`
    const add = async (id: string, url = silent.url) =>
      (await door.http(path, { body: { id, url }, headers: bob })).status
    const statuses = await Promise.all(Array.from({ length: limit }, (_, index) => add(`hook-${index}`)))
    expect(new Set(statuses)).toEqual(new Set([200]))
    await until(() => silent.posts.length >= MAX_POSTS_PER_CALLER)

    await door.send('hello', {}, { taskPushNotificationConfig: { url: healthy.url } })
    await healthy.hears('COMPLETED')
    expect(silent.posts).toHaveLength(MAX_POSTS_PER_CALLER)
    expect([await add('one more'), await add('hook-0')]).toEqual([429, 200])
    for (const id of ['hook-0', 'hook-1'])
      await door.http(`${path}/${id}`, { method: 'DELETE', headers: bob })
    await until(async () => (await add('one more')) === 200)
  })

  test('on loopback is refused by default, however it is spelt [13.2]', async () => {
    await dsh.reload({ config: { auth: AUTH } })
    const receiver = await startReceiver()
    const { id } = await door.send('hello')
    for (const host of [
      '127.0.0.1',
      '127.1',
      '2130706433',
      '0x7f.0.0.1',
      '[::ffff:127.0.0.1]',
      'LOCALHOST.',
    ]) {
      const { error } = await register(id, { url: `http://${host}:${receiver.port}/` })
      expect(error.message).toContain('push.allowHosts')
    }
    expect(receiver.posts).toEqual([])
  })
})

describe('the guard [13.2]', () => {
  test.each([
    [[], false],
    [['Hooks.invalid'], true],
    [['127.0.0.1'], true],
  ])('with %j allowed, posts to a name that resolves to loopback: %s', async (allowHosts, isDelivered) => {
    const receiver = await startReceiver()
    const poster = new Poster(
      new Guard(
        () => allowHosts,
        async () => [{ address: '127.0.0.1', family: 4 }],
      ),
    )
    cleanUp(() => poster.close())
    const target: any = { url: `http://hooks.invalid:${receiver.port}/` }
    const outcome = await poster.post(
      target,
      { body: '{}', contentType: 'application/json' },
      new AbortController().signal,
    )
    expect([outcome.isDelivered, receiver.posts.length]).toEqual([isDelivered, Number(isDelivered)])
    expect(outcome.problem.includes('push.allowHosts')).toBe(!isDelivered)
  })

  // `check` only reads the text of a URL.
  test.each([
    '10.0.0.1',
    '172.16.0.1',
    '192.168.0.1',
    '100.64.0.1',
    '169.254.0.1',
    '0.0.0.0',
    '[::1]',
    '[fe80::1]',
    '[fd00::1]',
    '[64:ff9b::a00:1]',
    '[::a00:1]',
  ])('takes %s for private', (host) => {
    expect(() => new Guard(() => []).check(`http://${host}/`)).toThrow('push.allowHosts')
    expect(new Guard(() => [host]).check(`http://${host}/`).hostname).toBe(host)
  })
})

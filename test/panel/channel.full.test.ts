import { beforeAll, expect, test } from 'vitest'
import { CHANNEL } from '../../src/panel/wire.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'

let dsh: Dsh

beforeAll(async () => {
  dsh = await startDsh()
})

function post(method: string, payload = {}, headers = {}) {
  return fetch(new URL(`${CHANNEL}/${method}`, dsh.uiUrl), {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ type: 'client-request', rpcId: '1', method, payload }),
  })
}

const call = async (method: string, payload = {}) => (await (await post(method, payload)).json()).result

test("no reply holds the node's token, or the start of it where a prompt was cut", async () => {
  const client = await dsh.client()
  const token = dsh.token!
  for (const padding of [0, 60, 480]) await client.send(`${'.'.repeat(padding)}${token}`)

  const { tasks } = (await call('tasks')).value
  const replies = await Promise.all([
    ...['status', 'tasks', 'logs', 'firstCommand'].map((method) => call(method)),
    ...tasks.map(({ id }) => call('task', { taskId: id })),
    ...tasks.map(({ conversationKey }) => call('conversation', { conversationKey })),
    ...tasks.map(({ id }) => call('taskFacts', { taskId: id })),
  ])

  expect(replies.filter(({ ok }) => ok)).toHaveLength(13)
  expect(JSON.stringify(replies)).toContain('[redacted]')
  expect(JSON.stringify(replies)).not.toContain(token.slice(0, 12))
})

test.each(['reset', 'constructor'])('the page cannot call %s', async (method) => {
  expect((await call(method)).error.message).toBe(`the panel has no method ${method}`)
})

test('a wrong request is refused by the name of its field', async () => {
  expect((await call('tasks', { limit: 0 })).error.message).toMatch(/^limit: /)
})

test("another site's page is refused", async () => {
  expect((await post('status', {}, { origin: 'https://elsewhere.example' })).status).toBe(403)
})

/** One caller piles up what outlasts a request, on a 512 MB heap and beside a second caller. */
import { once } from 'node:events'
import { connect } from 'node:net'
import { beforeAll, expect, test } from 'vitest'
import { message, wire } from '../a2a/support.ts'
import { startReceiver } from '../a2a/webhook-receiver.ts'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'

let dsh: Dsh

beforeAll(async () => {
  const clients = ['talker', 'notified', 'queuer'].map((id) => client(id, { maxConcurrentTasks: 1 }))
  const config = { auth: { clients: [...clients, BYSTANDER] }, push: { allowHosts: ['127.0.0.1'] } }
  dsh = await startDsh({ ui: false, env: SMALL_HEAP, config })
})

/** Sends tasks that wait, sixteen at a time, until one is refused. */
async function sendUntilRefused(id: string, configuration: object = {}) {
  const door = wire(dsh)
  const { prompt } = dsh.model.hold()
  const params = () => ({
    message: message(prompt),
    configuration: { returnImmediately: true, ...configuration },
  })
  const send = () => door.rpc('SendMessage', params(), { authorization: `Bearer ${tokenOf(id)}` })
  for (let sent = 0; ; sent += 16) {
    const refused = (await Promise.all(Array.from({ length: 16 }, send))).find(({ error }) => error)
    if (refused) return { sent, why: refused.error.message }
  }
}

test('a conversation that outgrows its share fails with the cause, and its caller can start another', async () => {
  const talker = await dsh.client({ token: tokenOf('talker') })
  const [prompt, contextId] = [marker(), marker()]
  dsh.model.on(prompt, [{ reasoning: 'hm '.repeat(2_000_000) }, 'done'])
  await besideBystander(dsh, async () => {
    const codes = []
    while (codes.length < 8) codes.push((await talker.send(prompt, { contextId })).metadata?.errorCode)
    expect([codes[0], codes.at(-1)]).toEqual([undefined, 'CONVERSATION_TOO_LARGE'])
    expect(stateOf(await talker.send('hello'))).toBe('completed')
  })
})

test('a long answer that is asked for a thousand times in one packet is not read as often at once', async () => {
  const talker = await dsh.client({ token: tokenOf('talker') })
  const prompt = marker()
  dsh.model.on(prompt, 'word '.repeat(200_000))
  const { id } = await talker.send(prompt)
  const { port, hostname } = new URL(dsh.url)
  const headers = ['Host: node', 'A2A-Version: 1.0', `Authorization: Bearer ${tokenOf('talker')}`]
  await besideBystander(dsh, async () => {
    const socket = connect(Number(port), hostname)
    socket.write(`GET /tasks/${id} HTTP/1.1\r\n${headers.join('\r\n')}\r\n\r\n`.repeat(1000))
    const [start] = await once(socket, 'data')
    socket.destroy()
    expect(start.toString()).toMatch(/^HTTP\/1.1 200/)
  })
})

test('tasks that wait hold none of their text', async () => {
  const talker = await dsh.client({ token: tokenOf('talker') })
  const { id, contextId } = await talker.submit(dsh.model.hold().prompt)
  // With no space in it, and two bytes a character on the heap.
  const text = `长${'x'.repeat(4_000_000)}`
  await besideBystander(dsh, async () => {
    const tasks = []
    while (tasks.length < 75) tasks.push((await talker.submit(text, { contextId })).id)
    for (const task of [...tasks, id]) expect(stateOf(await talker.cancel(task))).toBe('canceled')
  })
})

test('webhooks with long credentials are refused once they fill its share', async () => {
  const { url } = await startReceiver()
  const long = 'x'.repeat(8000)
  const taskPushNotificationConfig = {
    url,
    token: long,
    authentication: { scheme: 'Bearer', credentials: long },
  }
  const { sent, why } = await besideBystander(dsh, () =>
    sendUntilRefused('notified', { taskPushNotificationConfig }),
  )
  expect(why).toContain("webhooks with events still to be sent fill its share of the node's memory")
  expect(sent).toBeGreaterThan(500)
})

test('open tasks are refused once they fill its share, also after a restart', async () => {
  const { sent, why } = await besideBystander(dsh, () => sendUntilRefused('queuer'))
  expect(why).toContain("open tasks fill its share of the node's memory")
  expect(sent).toBeGreaterThan(1000)
  await dsh.restart()
  expect((await besideBystander(dsh, () => sendUntilRefused('queuer'))).sent).toBe(0)
})

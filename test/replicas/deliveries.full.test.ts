import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { DeleteTaskPushNotificationConfigRequest, TaskPushNotificationConfig } from '@a2a-js/sdk'
import { beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { isEnding, viewOf } from '../hub/support/cluster.ts'
import { KEYS, startLocalHub, type TestHub } from '../hub/support/hubs.ts'
import { cleanUp } from '../support/cleanup.ts'
import type { Client } from '../support/client.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { startCluster, type Cluster } from './cluster.ts'

let cluster: Cluster
let hub: TestHub
let a: Client, b: Client, c: Client

beforeAll(async () => {
  hub = await startLocalHub()
  // The third replica is no hub node.
  const nodes = Object.entries(KEYS).map(([nodeId, nodeToken]) => ({ hubUrl: hub.url, nodeId, nodeToken }))
  cluster = await startCluster((index) => ({ push: { allowHosts: ['127.0.0.1'] }, hub: nodes[index] }))
})

beforeEach(async () => {
  ;[a, b, c] = await cluster.clients()
})

async function startReceiver() {
  const posts: any[] = []
  const server = createServer((request, response) => {
    void json(request).then((post) => response.end(`${posts.push(post)}`))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  cleanUp(() => server.close().closeAllConnections())
  const endings = () =>
    posts.filter(({ statusUpdate }) => statusUpdate?.status.state === 'TASK_STATE_COMPLETED')
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, posts, endings }
}

const order = ({ sdk }: Client, taskId: string, id: string, url: string) =>
  sdk.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON({ taskId, id, url }))

const allSent = () =>
  until(async () => (await cluster.sql('select 1 from deliveries where done = 0')).length === 0)

describe('a hub task', () => {
  test('is reported by the node that accepted it, wherever its conversation is', async () => {
    const { run, ended, registrations } = viewOf(hub)
    await until(() => registrations()[0] && hub.calls.some(({ argument }) => argument?.nodeId === '8'))
    const word = marker()
    const { contextId } = await run(word)
    await hub.push('8', 'taskDispatched', { taskId: 'elsewhere', contextId, prompt: 'recall' })

    expect(JSON.stringify(await ended('elsewhere'))).toContain(word)
    await allSent()
    const senders = await cluster.sql("select id from deliveries where channel = 'hub' order by task_id")
    expect(senders).toEqual([{ id: 'hub 7' }, { id: 'hub 8' }])
  })

  test('goes on elsewhere while its node is down, and is reported when that is back or another is asked', async () => {
    const { dispatch, ended, events } = viewOf(hub)
    const [held, word] = [cluster.model.hold(), marker()]
    const running = await dispatch(held.prompt)
    const { contextId } = await until(() => events(running)[0])
    const queued = await dispatch(word, { contextId })
    await Promise.all([held.reached(), until(() => events(queued)[0])])

    await cluster.replicas[0].kill()
    held.release()
    await until(async () => (await cluster.sql('select 1 from tasks where open = 1')).length === 0)
    expect([...events(running), ...events(queued)].filter(isEnding)).toEqual([])

    await hub.push('8', 'taskDispatched', { taskId: queued, contextId, prompt: word })
    expect(JSON.stringify(await ended(queued))).toContain(`echo: ${word}`)
    expect(cluster.model.requestsFor(word)).toHaveLength(1)

    await cluster.clients()
    expect(JSON.stringify(await ended(running))).toContain('released')
    await allSent()
  })
})

describe('a webhook', () => {
  test('has one sender, and is replaced or withdrawn through any replica', async () => {
    const [old, replacement, withdrawn] = await Promise.all([1, 2, 3].map(startReceiver))
    const held = cluster.model.hold()
    const { id } = await a.submit(held.prompt)
    await held.reached()
    await order(b, id, 'kept', old!.url)
    await order(b, id, 'gone', withdrawn!.url)
    await order(c, id, 'kept', replacement!.url)
    await a.sdk.deleteTaskPushNotificationConfig(
      DeleteTaskPushNotificationConfigRequest.fromJSON({ taskId: id, id: 'gone' }),
    )

    held.release()
    await allSent()
    expect([old, replacement, withdrawn].map((receiver) => receiver!.endings().length)).toEqual([0, 1, 0])
  })

  test('goes on from another replica when its sender is killed', async () => {
    const receiver = await startReceiver()
    const held = cluster.model.hold()
    const { id } = await a.submit(held.prompt)
    await held.reached()
    await order(b, id, 'hook', receiver.url)
    await until(
      async () => (await cluster.sql("select 1 from leases where subject like 'push %'")).length > 0,
    )

    await cluster.replicas[1].kill()
    held.release()
    await allSent()
    expect(receiver.endings()).toHaveLength(1)
    expect(JSON.stringify(receiver.posts)).toContain('released')
  })
})

import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { DeleteTaskPushNotificationConfigRequest, TaskPushNotificationConfig } from '@a2a-js/sdk'
import { beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import type { Client } from '../support/client.ts'
import { until } from '../support/wait.ts'
import { startCluster, type Cluster } from './cluster.ts'

let cluster: Cluster
let a: Client, b: Client, c: Client

beforeAll(async () => {
  cluster = await startCluster(() => ({ push: { allowHosts: ['127.0.0.1'] } }))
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

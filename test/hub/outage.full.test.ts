/** Outages in real time, at the default heartbeat, on the real hub. */
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { until } from '../support/wait.ts'
import { startCluster } from './support/cluster.ts'
import { buildAspNetHub } from './support/hubs.ts'

const OUTAGE_MS = 70_000
const startHub = await buildAspNetHub()

test('after 70 s of silence, or 70 s down and a refused registration, a node is back within 15 s', async () => {
  const outages = (['down', 'silent'] as const).map(async (state) => {
    const c = await startCluster(await startHub())
    const { prompt, release, reached } = c.model.hold()
    const taskId = await c.dispatch(prompt)
    await reached()
    if (state === 'down') c.network.cut()
    c.network.state = state
    release()
    await c.hub.refuse('registerNode', state === 'down' ? 1 : 0)
    await sleep(OUTAGE_MS)

    expect(c.registrations()).toHaveLength(1)
    // Nothing resets the silent connections: the node must give them up by itself.
    c.network.state = 'up'
    await until(() => c.registrations().length === 2, 15_000)
    expect((await c.ended(taskId)).data.finalResponse).toBe('released')
  })
  await Promise.all(outages)
})

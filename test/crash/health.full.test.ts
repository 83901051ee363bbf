/** A running node whose store fails: every report of its health agrees, and it mends itself. */
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, cliJson } from '../cli/support.ts'
import { startCluster } from '../hub/support/cluster.ts'
import { startLocalHub } from '../hub/support/hubs.ts'
import { answerOf } from '../support/client.ts'
import { marker } from '../support/model.ts'
import { beginOutage, killLockKeeper } from '../support/outage.ts'
import { until } from '../support/wait.ts'
import { mountSmallDisk } from './small-disk.ts'

const token = marker()
const auth = { clients: [{ id: 'caller', token, access: 'full' }] }

async function healthOf(dsh) {
  const headers = { authorization: `Bearer ${token}` }
  const metrics = await (await fetch(new URL('/metrics', dsh.url), { headers })).text()
  const { state, hub } = await cliJson(dsh, 'status')
  return {
    healthz: (await fetch(new URL('/healthz', dsh.url))).status,
    up: /^a2a_node_up (\d)/m.exec(metrics)![1],
    state,
    hub: hub.state,
    doctor: (await cli(dsh, ['doctor'])).code,
  }
}

const HEALTHY = { healthz: 200, up: '1', state: 'running', hub: 'ready', doctor: 0 }
const DEGRADED = { healthz: 503, up: '0', state: 'degraded', hub: 'waiting', doctor: 1 }

test('a lock keeper that dies is started again, and the node is unhealthy until that works', async () => {
  const { dsh, rejoined, run } = await startCluster(await startLocalHub(), { config: { auth }, ui: false })
  const client = await dsh.client({ token })
  const hold = dsh.model.hold()
  const running = await client.submit(hold.prompt)
  await hold.reached()

  const endOutage = beginOutage(dsh)
  await expect.poll(() => healthOf(dsh)).toEqual(DEGRADED)
  await expect(client.send('too early')).rejects.toThrow(/cannot take work/)

  await rejoined(endOutage)
  expect(await healthOf(dsh)).toEqual(HEALTHY)
  expect((await run('by hub')).kind).toBe('completed')
  hold.release()
  expect(answerOf(await client.settled(running.id))).not.toBe('')

  killLockKeeper(dsh)
  await until(() => dsh.log.filter(({ message }) => message === 'the node takes work again').length === 2)
  expect(answerOf(await client.send('again'))).toBe('echo: again')
})

test('a full disk makes the node unhealthy and takes it off the hub, until there is room', async () => {
  const disk = await mountSmallDisk()
  const config = { auth, agent: { contextStorePath: join(disk.path, 'data') } }
  const options = { config, launcher: disk.launcher, ui: false }
  const { dsh, rejoined, run } = await startCluster(await startLocalHub(), options)
  const client = await dsh.client({ token })

  disk.fill()
  await expect(client.send('no room')).rejects.toThrow(/disk that holds the journal is.* full/)
  await expect.poll(() => healthOf(dsh)).toEqual(DEGRADED)

  await rejoined(() => disk.free())
  expect((await fetch(new URL('/healthz', dsh.url))).status).toBe(200)
  expect((await run('room again')).kind).toBe('completed')
})

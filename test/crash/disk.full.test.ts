/** Real dsh on a disk that really fills up or turns read-only. */
import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { prepareDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { mountSmallDisk } from './small-disk.ts'

const secret = marker()
const token = marker()
let disk
let dsh

const connect = () => dsh.client({ token })

beforeAll(async () => {
  disk = await mountSmallDisk()
  const config = {
    agent: { contextStorePath: join(disk.path, 'data') },
    auth: { clients: [{ id: 'caller', token, access: 'full' }] },
  }
  dsh = await prepareDsh({ config, launcher: disk.launcher })
  mkdirSync(join(disk.outside, 'sessions'))
  symlinkSync(join(disk.path, 'sessions'), join(dsh.home, 'sessions'))
  await dsh.start()
  await (await connect()).send(secret, { contextId: 'kept' })
})

async function expectRefusal(pattern: RegExp) {
  const prompt = marker()
  await expect((await connect()).send(prompt, { contextId: 'kept' })).rejects.toThrow(pattern)
  expect(dsh.model.requestsFor(prompt)).toEqual([])
  expect((await fetch(dsh.uiUrl)).status).toBe(200)
}

async function expectRecovery() {
  await until(async () => (await fetch(new URL('/healthz', dsh.url))).ok)
  const client = await connect()
  // A conversation that met the fault is refused until it has been loaded again.
  const recall = await until(() =>
    client.send('recall', { contextId: 'kept', messageId: marker() }).catch(() => null),
  )
  expect(statusTextOf(recall)).toBe('')
  expect(answerOf(recall)).toContain(secret)
}

test('a full disk refuses new messages and completes nothing, and the node goes on once there is room', async () => {
  const client = await connect()
  const hold = dsh.model.hold()
  const running = await client.submit(hold.prompt, { contextId: 'busy' })
  const queued = await client.submit('behind it', { contextId: 'busy' })
  await hold.reached()

  disk.fill()
  await expectRefusal(/disk that holds the journal is.* full/)
  const faults = () => dsh.faults.length
  const before = faults()
  hold.release()
  await until(() => faults() > before)
  expect(stateOf(await client.get(running.id))).toBe('working')

  disk.free()
  await expectRecovery()
  expect(answerOf(await client.settled(running.id))).toBe('released')
  expect(answerOf(await client.settled(queued.id))).toBe('echo: behind it')
  expect(dsh.model.requestsFor('behind it')[0]!.prompts).toEqual([hold.prompt, 'behind it'])
})

test('a node that starts on a full disk says so, and takes work once there is room', async () => {
  await dsh.stop()
  disk.fill()
  await dsh.start()
  await expectRefusal(/disk that holds the journal is.* full/)
  disk.free()
  await expectRecovery()
})

test('a read-only data directory is named as the cause, and works again once it can be written', async () => {
  await dsh.kill()
  await disk.remount('ro')
  await dsh.start()
  await expectRefusal(/data directory is read-only/)
  await disk.remount('rw')
  await expectRecovery()
})

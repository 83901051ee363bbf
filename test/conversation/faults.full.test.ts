/** Each fault gets a clear error, loses nothing and leaves dsh running. */
import { renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, expect, test } from 'vitest'
import { busyPort } from '../support/busy-port.ts'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'

const secret = marker()
let dsh

beforeAll(async () => {
  dsh = await startDsh()
  await (await dsh.client()).send(secret, { contextId: 'kept' })
})

const healthOf = async (node) => (await fetch(new URL('/healthz', node.url))).status

async function expectDshUp(node = dsh) {
  expect((await fetch(node.uiUrl)).status).toBe(200)
}

async function expectNothingLost(node = dsh) {
  await until(async () => (await healthOf(node)) === 200)
  expect(answerOf(await (await node.client()).send('recall', { contextId: 'kept' }))).toBe(secret)
}

test('a busy port is named in the log', async () => {
  const port = await busyPort()
  await dsh.reload({ config: { server: { port } } })
  expect(JSON.stringify(dsh.log.findLast(({ level }) => level === 'error'))).toMatch(
    new RegExp(`in use.*${port}|${port}.*in use`),
  )
  await expectDshUp()
  await dsh.reload({ config: {} })
  await expectNothingLost()
})

test('a journal that cannot be written refuses the message, and takes it once it can', async () => {
  const journal = new DatabaseSync(join(dsh.dataDirectory, 'journal.sqlite'), { timeout: 10_000 })
  cleanUp(() => journal.close())
  const client = await dsh.client()
  const prompt = marker()
  const send = () => client.send(prompt, { messageId: prompt })

  journal.exec(
    "create trigger failing before insert on facts begin select raise(abort, 'disk I/O error'); end",
  )
  await expect(send()).rejects.toThrow(/storage failed/)
  expect(dsh.output).toContain('disk I/O error')
  expect(dsh.model.requestsFor(prompt)).toEqual([])
  await expectDshUp()

  journal.exec('drop trigger failing')
  expect(stateOf(await send())).toBe('completed')
  expect(dsh.model.requestsFor(prompt)).toHaveLength(1)
  await expectNothingLost()
})

test('a data directory that cannot be made is named in the log', async () => {
  writeFileSync(join(dsh.root, 'a-file'), '')
  await dsh.reload({ config: { agent: { contextStorePath: join(dsh.root, 'a-file/data') } } })
  expect(dsh.log.at(-1)).toMatchObject({
    level: 'error',
    fields: { error: expect.stringContaining('a-file') },
  })
  await expectDshUp()
  await dsh.reload({ config: {} })
  await expectNothingLost()
})

test('a second node on the same data directory is refused until the first one dies', async () => {
  // Opening and closing a file would release any lock that dsh's own process had on it.
  const read = await (await dsh.client()).send(call('read', { file_path: join(dsh.dataDirectory, 'lock') }))
  expect(answerOf(read)).toMatch(/End of file/i)
  const second = await startDsh({ config: { agent: { contextStorePath: dsh.dataDirectory } } })
  const client = await second.client()
  await expect(client.send('hello')).rejects.toThrow(/another node is using this data directory/)
  expect(await healthOf(second)).toBe(503)
  await expectDshUp(second)
  await expectNothingLost()

  await dsh.kill()
  await until(async () => (await healthOf(second)) === 200)
  await second.kill()
  await dsh.start()
})

test('a lost journal is not taken for a first start, until it is restored or a fresh start is confirmed', async () => {
  const backup = join(dsh.root, 'backup')
  await dsh.stop()
  renameSync(dsh.dataDirectory, backup)
  await dsh.start()
  const refusal = /is missing\. Restore the data directory .* by deleting a2a-node\.journal-id/
  await expect((await dsh.client()).send('recall', { contextId: 'kept' })).rejects.toThrow(refusal)
  expect(await healthOf(dsh)).toBe(503)
  await expectDshUp()

  rmSync(dsh.dataDirectory, { recursive: true })
  renameSync(backup, dsh.dataDirectory)
  await dsh.reload()
  await expectNothingLost()

  await dsh.stop()
  rmSync(dsh.dataDirectory, { recursive: true })
  rmSync(join(dsh.home, 'a2a-node.journal-id'))
  await dsh.start()
  expect(answerOf(await (await dsh.client()).send('recall', { contextId: 'kept' }))).toBe('nothing')
})

test('wrong settings stop dsh at start, naming the key but no secret', async () => {
  const config = { hub: { nodeToken: 'sk-never-to-be-shown', nodeId: 'seven' } }
  await expect(dsh.restart({ config })).rejects.toThrow('hub.nodeId: takes the positive whole number')
  expect(await dsh.process.exited).toBe(1)
  expect(dsh.output).not.toContain('sk-never')
})

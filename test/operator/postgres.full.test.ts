import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { startPostgres } from '../support/postgres.ts'
import { operatorSuite } from './journal-suite.ts'
import { openStore } from './support.ts'

let postgres

beforeAll(async () => {
  postgres = await startPostgres()
})

const open = async () => openStore({ url: await postgres.createDatabase() })

operatorSuite(open)

test('a command without a node leaves alone a conversation that a replica holds', async () => {
  const { node, journal, addTask } = await open()
  const { id: taskId, key } = await addTask({ state: 'submitted' })
  await journal.cluster.join('replica', 60_000)
  await journal.cluster.claim({ subject: key, holder: 'replica', epoch: 1 })
  await expect(node.cancel({ taskId })).rejects.toThrow('a replica is working on the conversation')

  await journal.cluster.leave('replica')
  expect(await node.cancel({ taskId })).toMatchObject({ state: 'canceled' })
})

test('a backup restores into another database', async () => {
  const [url, otherUrl] = [await postgres.createDatabase(), await postgres.createDatabase()]
  const store = await openStore({ url })
  const { id } = await store.addTask()
  const home = temporaryDirectory()

  expect(await cli(store, ['backup', home], { env: { A2A_NODE_STORE_SECRET_URL: url } })).toMatchObject({
    code: 0,
    stderr: '',
  })
  execFileSync('pg_restore', ['--no-owner', '--dbname', otherUrl, join(home, 'journal.pgdump')])

  const restored = await openStore({ home, url: otherUrl })
  expect(await restored.node.tasks({})).toMatchObject({ tasks: [{ id }] })
})

/** Search on PostgreSQL, and through an upgrade, a backup and a move. */
import { readFileSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, describe, expect, test } from 'vitest'
import { cli, cliJson } from '../cli/support.ts'
import { accepted, ended, writerOf } from '../journal/contract-support.ts'
import { openStore } from '../operator/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { query, startPostgres, type PostgresServer } from '../support/postgres.ts'
import { found, searchSuite } from './suite.ts'

let postgres: PostgresServer

beforeAll(async () => {
  postgres = await startPostgres()
})

const idsOf = (count: number) => Array.from({ length: count }, (_, n) => `task-${10_000 + n}`)

/** Stores an ended task for each id, with the words `every` and `only<id's number>`. */
function storeEnded(journal, ids: string[]) {
  const facts = (id: string) => [...accepted(id, { text: `every only${id.slice(5)}` }), ended(id)]
  return Promise.all(ids.map((id) => writerOf(journal, id)(facts(id))))
}

/** Leaves the search tables as the upgrade to format 3 does. */
const AS_UPGRADED = `delete from unindexed_tasks; update search_progress set next_old_task = (select max(id) from tasks)`

describe('on PostgreSQL', () => {
  searchSuite(async () => openStore({ url: await postgres.createDatabase() }))

  test('replicas that index at once give each task one entry, in order across the blocks', async () => {
    const url = await postgres.createDatabase()
    const replicas = [await openStore({ url }), await openStore({ url })]
    const ids = idsOf(700)
    await storeEnded(replicas[0]!.journal, ids.slice(0, 350))
    await query(url, AS_UPGRADED)
    await storeEnded(replicas[1]!.journal, ids.slice(350))

    const results = await Promise.all(replicas.map(({ node }) => found(node, 'every', {}, 90)))
    expect(results).toEqual([ids.toReversed(), ids.toReversed()])
  })
})

test.each([1, 2])('the tasks of a journal of format %i are found after the upgrade', async (format) => {
  const read = (extension: string) =>
    readFileSync(new URL(`../journal/fixtures/format-${format}.${extension}`, import.meta.url), 'utf8')
  const home = temporaryDirectory()
  await mkdir(join(home, 'a2a-node'))
  {
    using file = new DatabaseSync(join(home, 'a2a-node/journal.sqlite'))
    file.exec(`begin; ${read('sql')} commit`)
  }
  const { node } = await openStore({ home })
  const { tasks } = JSON.parse(read('json')).keys

  for (const name of ['a1', 'h1', 'b2']) expect(await found(node, name)).toEqual([tasks[name]])
  expect(await found(node, 'h1 done')).toEqual([tasks.h1])
})

test('an index that is half built goes through a backup, a move and a restore, and is then finished', async () => {
  const store = await openStore()
  const ids = idsOf(900)
  await storeEnded(store.journal, ids.slice(0, 800))
  {
    using file = new DatabaseSync(join(store.home, 'a2a-node/journal.sqlite'))
    file.exec(AS_UPGRADED)
  }
  expect(await store.node.tasks({ search: ids[0] })).toMatchObject({
    tasks: [{ id: ids[0] }],
    isIndexing: true,
  })
  await storeEnded(store.journal, ids.slice(800))
  await store.close()
  const [backup, dump, restored, replica] = Array.from({ length: 4 }, () => ({ home: temporaryDirectory() }))
  const [url, otherUrl] = [await postgres.createDatabase(), await postgres.createDatabase()]
  const succeed = async (node, args: string[], storeUrl?: string) =>
    expect(await cli(node, args, { env: { A2A_NODE_STORE_SECRET_URL: storeUrl } })).toMatchObject({
      code: 0,
      stderr: '',
    })

  await succeed(store, ['backup', backup!.home])
  await succeed(restored, ['restore', backup!.home])
  await succeed(store, ['move'], url)
  await succeed(store, ['backup', dump!.home], url)
  await succeed(replica, ['restore', dump!.home], otherUrl)

  expect(await cliJson(restored, 'tasks', '--search', 'only10000')).toEqual({
    tasks: [expect.objectContaining({ id: ids[0] })],
  })
  for (const copy of [restored, { ...replica, url: otherUrl }]) {
    expect(await found((await openStore(copy)).node, 'every')).toEqual(ids.toReversed())
  }
})

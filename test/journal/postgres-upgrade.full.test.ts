/** Migrating a journal of format 2 in PostgreSQL. */
import { beforeAll, expect, test } from 'vitest'
import { FORMAT, MIGRATIONS } from '../../src/journal/migrations.ts'
import { build } from '../../src/journal/postgres/database.ts'
import { openStore } from '../operator/support.ts'
import { query, startPostgres, type PostgresServer } from '../support/postgres.ts'

let postgres: PostgresServer

beforeAll(async () => {
  postgres = await startPostgres()
})

async function olderJournal() {
  const url = await postgres.createDatabase()
  const steps = MIGRATIONS.slice(0, 2).flatMap((migration) => migration(build, 'postgres'))
  await query(url, steps.map((step) => step.compile().sql).join(';'))
  await query(url, "insert into journal values ('older', 2)")
  return url
}

test('it is refused until the last older replica has left or lost its lease', async () => {
  const url = await olderJournal()
  await query(url, "insert into replicas values ('running', $1)", [Date.now() + 3_600_000])
  await expect(openStore({ url })).rejects.toThrow('replicas of an older dsh-a2a-node are still using it')
  expect(await query(url, 'select format from journal')).toEqual([{ format: 2 }])

  await query(url, 'update replicas set expires_at = 0')
  await openStore({ url })
  expect(await query(url, 'select format from journal')).toEqual([{ format: FORMAT }])
})

test("it drops the planner's samples of deleted content, and no more are taken", async () => {
  const url = await olderJournal()
  const sampleThenDelete = () =>
    query(
      url,
      "insert into inbox values ('a', 'secret'), ('a', 'secret'); analyze; delete from inbox; analyze",
    )
  const samples = () => query(url, "select 1 from pg_stats where most_common_vals::text like '%secret%'")
  await sampleThenDelete()
  expect(await samples()).toHaveLength(1)

  await openStore({ url })
  expect(await samples()).toEqual([])
  await sampleThenDelete()
  expect(await samples()).toEqual([])
})

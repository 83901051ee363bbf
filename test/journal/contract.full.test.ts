import { randomBytes } from 'node:crypto'
import { beforeAll, describe, expect, test } from 'vitest'
import { describeError } from '../../src/common/errors.ts'
import { openJournal } from '../../src/journal/open.ts'
import { openPostgres } from '../../src/journal/postgres/database.ts'
import { sessionStore } from '../../src/journal/postgres/sessions.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { startPostgres, type PostgresServer } from '../support/postgres.ts'
import { accepted, ended, caller, webhook, writerOf } from './contract-support.ts'
import { journalContract } from './contract.ts'

let postgres: PostgresServer

beforeAll(async () => {
  postgres = await startPostgres()
})

const locate = (url: string) => ({
  dataDirectory: temporaryDirectory(),
  dshHome: temporaryDirectory(),
  store: { url },
})

/** They open the empty database at the same moment. */
async function openTogether(count: number) {
  const url = await postgres.createDatabase()
  const journals = await Promise.all(Array.from({ length: count }, () => openJournal(locate(url))))
  cleanUp(() => Promise.all(journals.map((journal) => journal.close())))
  return journals
}

describe('the contract, in a database that sorts by a language', () => {
  const english = "template template0 locale_provider icu icu_locale 'en-US'"
  journalContract(async () => locate(await postgres.createDatabase(english)))
})

describe('several replicas', () => {
  test('commits that count the same owners in opposite orders all succeed', async () => {
    const journals = await openTogether(3)
    const callers = Array.from({ length: 20 }, (_, n) => ({ ...caller, id: `caller${n}` }))
    await Promise.all(
      journals.map(async (journal, replica) => {
        for (let round = 0; round < 20; round++) {
          const appends = (replica % 2 ? callers.toReversed() : callers).map((each) => {
            const id = `${replica} ${round} ${each.id}`
            return writerOf(journal, id)([...accepted(id, { caller: each }), ended(id)])
          })
          await Promise.all(appends)
        }
      }),
    )
    expect(await journals[0]!.overview.countByState()).toEqual([{ state: 'completed', total: 1200 }])
  })

  test("a lease has one holder, ends by the database's clock, and fences what comes after", async () => {
    const [journal] = await openTogether(1)
    const cluster = journal!.cluster!
    const append = writerOf(journal!, 'key')
    const [first, second] = [1, 2].map((epoch) => ({ subject: 'key', holder: 'a', epoch }))
    await Promise.all([cluster.join('a', 60_000), cluster.join('b', 60_000)])

    expect(await cluster.claim(first!)).toBe('a')
    expect(await cluster.claim({ subject: 'key', holder: 'b', epoch: 7 })).toBe('a')
    expect(await append(accepted('task'), { lease: first })).toBe('stored')
    expect(await cluster.claim(second!)).toBe('a')
    expect(await append([ended('task')], { lease: first })).toBe('stale')

    await cluster.renew('a', 1)
    await expect.poll(() => cluster.sweep()).toEqual(['b'])
    expect(await cluster.renew('a', 60_000)).toBe(false)
    expect(await cluster.claim({ subject: 'key', holder: 'b', epoch: 2 })).toBe('b')
    expect(await append([ended('task')], { lease: second })).toBe('stale')
    await expect(journal!.deliveries.update(webhook('task'), second)).rejects.toThrow(/another replica/)
  })
})

test('a session takes a write only at its end, and under the lease that it was written under', async () => {
  const location = locate(await postgres.createDatabase())
  const [journal, database] = [await openJournal(location), openPostgres(location.store.url)]
  cleanUp(() => Promise.all([journal.close(), database.close()]))
  const sessions = sessionStore(database)
  const lease = { subject: 'key', holder: 'a', epoch: 1 }
  const batch = (after: number) => ({
    id: 'session',
    header: {},
    after,
    events: [{ seq: after, text: '\0' }],
  })
  await Promise.all([sessions.createTables(), journal.cluster!.join('a', 60_000)])
  await journal.cluster!.claim(lease)

  await sessions.append(batch(0), lease)
  await sessions.append(batch(1), lease)
  await expect(sessions.append(batch(1), lease)).rejects.toThrow(/another replica/)
  await expect(sessions.append(batch(2))).rejects.toThrow(/another replica/)
  await journal.cluster!.leave('a')
  await expect(sessions.append(batch(2), lease)).rejects.toThrow(/another replica/)

  const events = await sessions.events('session', (await sessions.head('session'))!)
  expect(events).toEqual([0, 1].flatMap((seq) => batch(seq).events))
})

describe('faults', () => {
  test('a value that cannot be indexed fails its own write alone', async () => {
    const [journal] = await openTogether(1)
    const ids = ['before', randomBytes(9000).toString('hex'), 'after']
    const results = await Promise.allSettled(ids.map((id) => journal!.deliveries.put(webhook('task', id))))
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled'])
    expect(await journal!.deliveries.pending('push')).toHaveLength(2)
  })

  test('each wrong URL is refused with its cause, and without its password', async () => {
    const url = await postgres.createDatabase()
    const latin = await postgres.createDatabase("template template0 encoding 'LATIN1'")
    for (const [wrong, cause] of [
      [url.replace('@', '0@'), /refuses the user or password/],
      [`${url}_missing`, /does not exist/],
      [latin, /encoding UTF8/],
    ] as const) {
      const message = await openJournal(locate(wrong)).catch(describeError)
      expect(message).toMatch(cause)
      expect(message).not.toContain(postgres.password)
    }
  })

  test('a journal that has not been moved is not left behind', async () => {
    const location = locate(await postgres.createDatabase())
    await (await openJournal({ ...location, store: undefined })).close()
    await expect(openJournal(location)).rejects.toThrow(/dsh-a2a-node move/)
  })

  test('the journal works again after the server has crashed', async () => {
    const [journal] = await openTogether(1)
    const append = writerOf(journal!, 'key')
    await append(accepted('task'))
    await postgres.stop()
    await expect(append([ended('task')])).rejects.toThrow('PostgreSQL cannot be reached')
    await expect(journal!.tasks.get('task')).rejects.toThrow('PostgreSQL cannot be reached')
    await postgres.start()
    expect(await append([ended('task')])).toBe('stored')
  })
})

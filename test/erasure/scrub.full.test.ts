/** What each database keeps of deleted rows, and how a scrub removes it. */
import { readFileSync, statfsSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import pg from 'pg'
import { expect, test, vi } from 'vitest'
import { openJournal } from '../../src/journal/open.ts'
import { JOURNAL_FILE, openSqlite } from '../../src/journal/sqlite/database.ts'
import { scrub } from '../../src/journal/sqlite/scrub.ts'
import { openStore } from '../operator/support.ts'
import { removeEndedBefore } from '../../src/operator/retention.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { query, startPostgres } from '../support/postgres.ts'
import { filesWith } from './support.ts'

vi.mock('node:fs', { spy: true })

const statement = (sql: string, ...parameters: unknown[]) => ({ sql, parameters })
/** A fixed shuffle, so that every run lays the rows out alike. */
const scattered = (n: number, range: number) => (Math.imul(n, 2_654_435_761) >>> 8) % range

test('no copy of a deleted row stays in SQLite, while commits go on and move other rows about', async () => {
  const directory = temporaryDirectory()
  const path = join(directory, JOURNAL_FILE)
  const database = await openSqlite(directory)
  cleanUp(() => database.close())
  const ownerOf = (n: number) => Math.floor(n / 200) * 5 + scattered(n, 5)
  const rows = Array.from({ length: 40_000 }, (_, n) => [
    ownerOf(n),
    `<${ownerOf(n)}>${'x'.repeat(scattered(n, 401))}`,
  ])
  await database.commit([
    statement('create table notes (owner integer, body text)'),
    statement('create index by_owner on notes (owner)'),
    ...rows.map((row) => statement('insert into notes values (?, ?)', ...row)),
  ])
  const owners = Array.from({ length: 1000 }, (_, n) => (n * 387) % 1000)
  const [erased, others] = [owners.slice(0, 600), owners.slice(600)]
  const remove = (owner: number) => statement('delete from notes where owner = ?', owner)
  const remnants = () => {
    const text = [path, `${path}-wal`].map((file) => readFileSync(file, 'latin1')).join()
    return [...new Set(text.match(/(?<=<)\d+(?=>x)/g))].map(Number).filter((owner) => erased.includes(owner))
  }
  await database.commit(erased.map(remove))
  {
    using other = new DatabaseSync(path)
    other.exec('pragma wal_checkpoint(truncate)')
  }
  expect(remnants(), 'secure_delete alone leaves copies').not.toEqual([])

  const scrubbed = database.scrub().then(() => 'scrubbed')
  let commits = 0
  while ((await Promise.race([scrubbed, database.commit(others.splice(0, 20).map(remove))])) !== 'scrubbed')
    commits++
  await database.commit([statement('update notes set body = replace(body, ?, ?)', 'xx', 'xy')])

  expect(commits).toBeGreaterThan(3)
  expect(remnants()).toEqual([])
  expect(await database.read(statement('pragma integrity_check'))).toEqual([{ integrity_check: 'ok' }])
  expect(await database.read(statement('select count(*) as count from notes'))).toEqual([
    { count: rows.filter(([owner]) => others.includes(owner as number)).length },
  ])
})

function formerJournal(format: number) {
  const directory = temporaryDirectory()
  const path = join(directory, JOURNAL_FILE)
  using file = new DatabaseSync(path)
  file.exec(readFileSync(new URL(`../journal/fixtures/format-${format}.sql`, import.meta.url), 'utf8'))
  file.prepare("insert into inbox values ('', ?)").run('deleted long ago '.repeat(50_000))
  file.exec('delete from inbox')
  return { directory, path }
}

test.each([1, 2])(
  'a journal of format %i is rewritten by its first scrub, and by no later one',
  async (format) => {
    const { directory, path } = formerJournal(format)
    const journal = await openJournal({ dataDirectory: directory, dshHome: directory })
    cleanUp(() => journal.close())
    const rewrites = () => {
      using file = new DatabaseSync(path, { readOnly: true })
      return Number(file.prepare('pragma schema_version').get()!.schema_version)
    }
    const before = rewrites()
    expect(filesWith('deleted long ago', directory)).not.toEqual([])

    await journal.erasure.scrub()
    expect(filesWith('deleted long ago', directory)).toEqual([])
    await journal.erasure.scrub()
    expect(rewrites()).toBe(before + 1)
  },
)

test('that rewrite is refused before it begins if the disk lacks room for it', () => {
  const { path } = formerJournal(2)
  using connection = new DatabaseSync(path)
  vi.mocked(statfsSync).mockReturnValueOnce({ bavail: 1, bsize: 4096 } as never)

  expect(() => [...scrub(connection, path)]).toThrow('must be rewritten once, which needs 1 MB more in')
  expect(connection.prepare('pragma freelist_count').get()!.freelist_count).toBeGreaterThan(0)
})

test('PostgreSQL is left with no dead row, once no other program can see one', async () => {
  const url = await (await startPostgres()).createDatabase()
  const { journal, addTask, node } = await openStore({ url })
  await addTask({ text: 'secret '.repeat(5000) })
  await node.tasks({ search: 'secret' })
  await query(url, 'create extension pgstattuple')
  const tablesWithDeadRows = async () => {
    const tables = ['tasks', 'search_entries', 'blob_chunks']
    const sql =
      'select name from unnest($1::text[]) as name where (pgstattuple(name)).tuple_count + (pgstattuple(name)).dead_tuple_count > 0'
    return (await query(url, sql, [tables])).map(({ name }) => name)
  }
  const reader = new pg.Client(url)
  await reader.connect()
  await reader.query('begin isolation level repeatable read; select from facts')
  await removeEndedBefore(journal, Date.now() + 60_000)

  await expect(journal.erasure.scrub()).rejects.toThrow('another program is reading')
  expect(await tablesWithDeadRows()).toEqual(['tasks', 'search_entries', 'blob_chunks'])
  await reader.end()
  await journal.erasure.scrub()
  expect(await tablesWithDeadRows()).toEqual([])
})

import { readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CacheFile } from '../../src/harness/storage/cache-file.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'

const PAGE = 4096
const record = (title: string, seq = 1, todos = 'none') => ({
  identity: { createdAt: 1 },
  rows: { title: { ver: 1, seq, val: title }, todos: { ver: 1, seq, val: todos } },
})
const sessionsIn = (bytes: Buffer) => JSON.parse(bytes.toString()).tables.sessions

async function open(path = join(temporaryDirectory(), 'session_projcache.json')) {
  const cache = await CacheFile.open(path)
  cleanUp(() => cache.close())
  return { cache, path, onDisk: () => sessionsIn(readFileSync(path)) }
}

test("a change is written in place, and the file has a person's whole record and the node's title", async () => {
  const { cache, path, onDisk } = await open()
  await cache.put('session-1', record('mine'))
  const { ino } = statSync(path)
  await cache.put('a2a-1', record('第一'))
  await cache.put('a2a-1', record('"}}}\n', 2))
  expect(statSync(path).ino).toBe(ino)
  expect(onDisk()).toEqual({
    'session-1': record('mine'),
    'a2a-1': { identity: { createdAt: 1 }, rows: { title: { ver: 1, seq: 2, val: '"}}}\n' } } },
  })
})

test('the file is valid whichever of its pages a power cut lets through', async () => {
  const { cache, path } = await open()
  await cache.put('session-0', record('first'))
  const before = readFileSync(path)
  await Promise.all(
    Array.from({ length: 30 }, (_, n) => cache.put(`session-${n}`, record('é'.repeat(20 * n)))),
  )
  const after = readFileSync(path)
  expect(after).toHaveLength(before.length)
  const counts = new Set<number>()
  for (let pages = 0; pages < 2 ** 7; pages++) {
    const mixed = Buffer.from(before)
    for (let page = 0; page < 7; page++)
      if (pages & (1 << page)) after.copy(mixed, page * PAGE, page * PAGE, (page + 1) * PAGE)
    counts.add(Object.keys(sessionsIn(mixed)).length)
  }
  expect([Math.min(...counts), Math.max(...counts)]).toEqual([1, 30])
})

test('the file stays small however often a record changes, and a record over a page keeps its title', async () => {
  const { cache, path, onDisk } = await open()
  for (let seq = 0; seq < 60; seq++) await cache.put('session-1', record('often', seq, 'x'.repeat(3000)))
  await cache.put('session-2', record('long', 1, 'x'.repeat(PAGE)))
  await cache.put('session-3', record('x'.repeat(PAGE)))
  expect(statSync(path).size).toBeLessThan(100_000)
  expect(onDisk()).toMatchObject({
    'session-1': { rows: { title: { seq: 59 } } },
    'session-2': { rows: { title: { val: 'long' } } },
    'session-3': { rows: { title: { val: 'x'.repeat(PAGE) } } },
  })
})

test('a deletion leaves no version of the record, even of the last one', async () => {
  const { cache, path, onDisk } = await open()
  await cache.put('a2a-1', record('secret one'))
  await cache.put('a2a-1', record('secret two', 2))
  await cache.delete('a2a-1')
  expect(readFileSync(path, 'utf8')).not.toContain('secret')
  await cache.put('a2a-2', record('next'))
  expect(Object.keys(onDisk())).toEqual(['a2a-2'])
})

test('what another dsh in the same home writes is kept, and so is what it overwrote', async () => {
  const { cache, path, onDisk } = await open()
  await cache.put('session-1', record('old'))
  await cache.put('a2a-1', record('ours'))
  const sessions = { 'session-1': record('renamed there', 5), 'session-2': record('theirs') }
  writeFileSync(`${path}.new`, JSON.stringify({ unit: { version: 3 }, tables: { sessions } }))
  renameSync(`${path}.new`, path)
  await cache.put('a2a-2', record('later'))

  const other = (await open(path)).cache
  await other.put('a2a-3', record('a second plugin'))
  await cache.put('a2a-4', record('last'))
  expect(Object.values<any>(onDisk()).map(({ rows }) => rows.title.val)).toEqual([
    'renamed there',
    'ours',
    'later',
    'theirs',
    'last',
    'a second plugin',
  ])
})

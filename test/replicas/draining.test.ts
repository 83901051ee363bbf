/** Ownership while replicas drain, on the real leases and inbox. No time passes, so no poll can help. */
import { sql } from 'kysely'
import { beforeEach, expect, test, vi } from 'vitest'
import { clusterStore } from '../../src/journal/cluster.ts'
import { Replica } from '../../src/runtime/cluster/replica.ts'
import { Feed } from '../../src/runtime/feed.ts'
import { memoryDatabase } from '../races/simulation/memory-database.ts'
import { Time } from '../races/simulation/time.ts'

const database = memoryDatabase()
const listeners = new Map<string, (text: string) => void>()

beforeEach(() => {
  database.wipe()
  listeners.clear()
})

async function start(name: string) {
  const log = { debug() {}, info() {}, warn() {}, error() {} }
  const clock = new Time().clockOf(name)
  const replica = new Replica({
    leaseMs: 5000,
    clock,
    log,
    feed: new Feed(log),
    openTasks: undefined as never,
  })
  const cluster = clusterStore({
    ...database,
    change: database.read,
    changeUrgently: database.read,
    now: sql<number>`0`,
    notices: {
      listen: async (hear) => void listeners.set(name, hear),
      send: async (text) => listeners.forEach((hear) => hear(text)),
    },
  })
  const kept = new Map<string, () => void>()
  const keep = (subject: string) =>
    kept.has(subject) ||
    kept.set(
      subject,
      replica.keep(subject, () => {}),
    )
  const ask = replica.route('keep', async (subject: string, _request: null) => (keep(subject), name))
  const vacancy = () => void replica.adopt(['open'], keep)
  await replica.join({ cluster } as never, { vacancy, lapsed() {}, rejoined() {} })
  await new Promise(setImmediate)
  return { replica, cluster, kept, ownerOf: (subject: string) => ask(subject, null) }
}

test('a draining replica serves what it holds, and passes the rest to its owner or to one that is not draining', async () => {
  const [a, b, c] = [await start('a'), await start('b'), await start('c')]
  await a.ownerOf('of a')
  await b.ownerOf('of b')
  a.replica.stopClaiming()
  b.replica.stopClaiming()

  expect(await c.ownerOf('of a')).toBe('a')
  expect(await Promise.all(['of a', 'of b', 'new', 'newer'].map(a.ownerOf))).toEqual(['a', 'b', 'c', 'c'])
})

test('a request is refused while every replica drains, and served once one resumes', async () => {
  const [a, b] = [await start('a'), await start('b')]
  a.replica.stopClaiming()
  b.replica.stopClaiming()

  await expect(a.ownerOf('new')).rejects.toMatchObject({
    reason: 'unavailable',
    message: expect.stringContaining('draining'),
  })
  b.replica.resumeClaiming()
  expect(await a.ownerOf('new')).toBe('b')
})

test('what a draining replica releases is adopted by another at once', async () => {
  const [a, b] = [await start('a'), await start('b')]
  await a.ownerOf('open')
  a.replica.stopClaiming()

  a.kept.get('open')!()

  await vi.waitFor(() => expect([...b.kept.keys()]).toEqual(['open']))
})

test('a draining replica leaves work without an owner to the others, or takes it when it resumes', async () => {
  const a = await start('a')
  const begin = vi.fn()
  a.replica.stopClaiming()

  await a.replica.adopt(['open'], begin)
  expect(begin).not.toHaveBeenCalled()

  a.replica.resumeClaiming()
  await vi.waitFor(() => expect([...a.kept.keys()]).toEqual(['open']))
})

test('a lease that a draining replica failed to release does not keep its subject from the others', async () => {
  const [a, b] = [await start('a'), await start('b')]
  await a.ownerOf('left behind')
  vi.spyOn(a.cluster, 'release').mockRejectedValueOnce(new Error('lost'))
  a.kept.get('left behind')!()
  a.replica.stopClaiming()

  expect(await b.ownerOf('left behind')).toBe('b')
})

/** An erasure among replicas, on the real inbox and a simulated clock. */
import { sql } from 'kysely'
import { expect, test, vi } from 'vitest'
import { clusterStore } from '../../src/journal/cluster.ts'
import { Replica } from '../../src/runtime/cluster/replica.ts'
import { Removals } from '../../src/runtime/conversation/removals.ts'
import { Feed } from '../../src/runtime/feed.ts'
import { memoryDatabase } from '../races/simulation/memory-database.ts'
import { until } from '../support/wait.ts'

const LEASE_MS = 36_000_000
const ANSWER_WAIT_MS = 600_000

/** A replica on whose clock every timer of up to `passingMs` fires at once, and no other. */
async function startReplica(passingMs: number) {
  let hear: (text: string) => void
  const database = memoryDatabase()
  const cluster = clusterStore({
    ...database,
    change: database.read,
    changeUrgently: database.read,
    now: sql<number>`0`,
    notices: { listen: async (listener) => void (hear = listener), send: async () => {} },
  })
  const log = { debug() {}, info() {}, warn() {}, error() {} }
  const clock = {
    now: () => 0,
    elapsed: () => 0,
    after: (ms: number, fire: () => void) => (ms <= passingMs && setImmediate(fire), () => {}),
  }
  const ownership = new Replica({
    leaseMs: LEASE_MS,
    clock,
    log,
    feed: new Feed(log),
    openTasks: undefined as never,
  })
  await ownership.join({ cluster } as never, { vacancy() {}, lapsed() {}, rejoined() {} })
  const erasure = {
    nextTasks: async () => [],
    bindings: async () => [],
    assertCurrent() {},
    removeSessions: vi.fn(),
    scrub() {},
  }
  const eraser = { findFootprint: async () => ({ sessionIds: [] }), removeFootprint() {} }
  const removals = new Removals({ journal: () => ({ erasure }), eraser, ownership, log } as any)
  const remove = () => removals.remove('key' as never, 1)
  return { cluster, erasure, remove, notify: (notice: object) => hear(JSON.stringify(notice)) }
}

test('an erasure is unfinished while a replica that has not confirmed it is still a member', async () => {
  const { cluster, erasure, remove } = await startReplica(ANSWER_WAIT_MS)
  await cluster.join('silent', LEASE_MS)
  await expect(remove()).rejects.toThrow('has not confirmed')
  expect(erasure.removeSessions).not.toHaveBeenCalled()

  await cluster.leave('silent')
  await remove()
  expect(erasure.removeSessions).toHaveBeenCalledOnce()
})

test('an erasure waits for a replica that takes a minute over its part', async () => {
  const { cluster, erasure, remove, notify } = await startReplica(60_000)
  await cluster.join('slow', LEASE_MS)
  const removed = remove()
  const { id, from } = JSON.parse(await until(async () => (await cluster.collect('slow'))[0]))
  await new Promise(setImmediate)

  await cluster.post(from, JSON.stringify({ id, reply: { result: null } }))
  notify({ from: 'slow', mailFor: from })
  await removed
  expect(erasure.removeSessions).toHaveBeenCalledOnce()
})

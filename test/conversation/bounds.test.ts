/** What callers can make the runtime hold stays within its share of the heap. */
import { expect, test } from 'vitest'
import { TaskId } from '../../machines/ids.ts'
import { outlineOf } from '../../src/doors/a2a/wire/event.ts'
import { padded } from '../../src/journal/database.ts'
import { memoryBudget } from '../../src/runtime/admission/budget.ts'
import { OpenTasks } from '../../src/runtime/admission/open-tasks.ts'
import { Inbox } from '../../src/runtime/cluster/inbox.ts'
import { LiveAgents } from '../../src/runtime/conversation/live-agents.ts'
import { Feed } from '../../src/runtime/feed.ts'
import { follow } from '../../src/runtime/follower.ts'
import { caller } from '../machines/samples.ts'

const KIB = 1024

test('any number of callers share the memory for open tasks, and a long question counts', () => {
  const tasks = new OpenTasks(() => Infinity, 400 * KIB)
  const fill = (id: string) => {
    const before = tasks.count
    expect(() => {
      for (let n = 0; n < 1000; n++) tasks.reserve(TaskId(`${id}${n}`), { ...caller, id })
    }).toThrow("fill its share of the node's memory")
    return tasks.count - before
  }
  expect(['a', 'b', 'c'].map(fill)).toEqual([40, 20, 10])
  const questions = [{ id: 'q', question: '?'.repeat(50 * KIB) }]
  tasks.add(TaskId('a0'), { ...caller, id: 'a' }, { kind: 'question', id: 'q', questions })
  expect(fill('d')).toBe(0)
  tasks.remove(TaskId('a0'))
  expect(fill('d')).toBe(5)
})

test('idle agents are evicted by weight, heaviest first, and one that is needed never is', () => {
  const agents = new LiveAgents(64, 100)
  const evicted: number[] = []
  const holder = (sessionBytes: number) => ({ sessionBytes, evict: () => evicted.push(sessionBytes) })
  agents.update(holder(500), 'needed')
  for (const bytes of [1, 70, 2, 60, 30, 20]) agents.update(holder(bytes), 'evictable')
  expect([evicted, agents.count]).toEqual([[70, 60], 5])
})

test('a follower reads heavy facts a few at a time, and a stream keeps none of their text', async () => {
  const text = 'x'.repeat(20 * KIB)
  const written = { type: 'answerWritten', text, replace: false, last: false }
  const facts = [
    ...Array.from({ length: 100 }, () => written),
    { type: 'taskEnded', state: 'completed' },
  ].map((fact, index) => ({ ...fact, seq: index + 1 }))
  const limits: number[] = []
  const read = async (_id: string, after: number, limit: number) => (
    limits.push(limit),
    facts.filter(({ seq }) => seq > after).slice(0, limit)
  )
  const services = { feed: new Feed(console), journal: () => ({ tasks: { facts: read } }) }
  const task = { id: 't', seq: 0, state: 'working', answer: '', history: [], artifacts: [] }

  const updates = await Array.fromAsync(
    follow(services as never, task as never, () => false, undefined, outlineOf),
  )
  expect(updates.map(({ fact }) => fact)).toEqual(facts)
  // Each read also takes the fact that was seen last.
  expect(new Set(limits.slice(1))).toEqual(new Set([3]))
  expect(Math.max(...updates.map((update) => update.task.answer.length))).toBe(text.length + 1)
})

test("a request from another replica is charged to its caller while it is served, and refused past that caller's share", async () => {
  const request = {
    route: 'conversation',
    subject: 'key',
    request: { principal: 'a2a:a', text: 'x'.repeat(KIB * KIB) },
  }
  const charges: number[] = []
  const inbox = new Inbox(undefined as never, async () => ({ result: charges.push(memoryBudget.used) }))
  const replyTo = () =>
    new Promise<string>((resolve) => {
      const cluster = {
        collect: async () => [JSON.stringify({ id: 1, from: 'other', request })],
        post: async (_to: string, body: string) => resolve(body),
        notices: { send: async () => {} },
      }
      void inbox.collect({ id: 'own', cluster } as never)
    })

  expect(JSON.parse(await replyTo()).reply).toEqual({ result: 1 })
  expect(charges[0]).toBeGreaterThan(3 * KIB * KIB)
  expect(memoryBudget.used).toBe(0)
  const all = memoryBudget.reserve('a2a:a', memoryBudget.limitOf('a2a:a'))
  expect(JSON.parse(await replyTo()).reply).toMatchObject({ reason: 'overBudget' })
  all.release()
})

test('lists of any length make few prepared statements, and name the same rows', () => {
  const lists = Array.from({ length: 257 }, (_, length) => [...Array.from({ length }).keys()])
  expect(new Set(lists.map((list) => padded(list).length)).size).toBe(10)
  for (const list of lists) expect([...new Set(padded(list))]).toEqual(list)
})

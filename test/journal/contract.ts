/** What a journal must do, whichever database it is in. */
import { beforeEach, describe, expect, test } from 'vitest'
import type { Journal, TaskQuery } from '../../src/journal/journal.ts'
import { openJournal, type JournalLocation } from '../../src/journal/open.ts'
import { cleanUp } from '../support/cleanup.ts'
import { blobContract, bulkContract } from './blob-contract.ts'
import { accepted, caller, ended, NOW, owner, webhook, writerOf } from './contract-support.ts'
import { usageContract } from './usage-contract.ts'

let location: JournalLocation
let newLocation: () => Promise<JournalLocation>
let journal: Journal

const list = (query: Partial<TaskQuery> = {}) =>
  journal.tasks.list({ owner, limit: 10, withMessages: true, withOutput: true, ...query })
const idsOf = ({ tasks }: { tasks: readonly { id: string }[] }) => tasks.map(({ id }) => id)

async function reopen(at = location) {
  await journal.close()
  journal = { ...journal, close: async () => {} }
  journal = await openJournal(at)
}

/** Each call of `locate` must give an empty store and a new home. */
export function journalContract(locate: () => Promise<JournalLocation>) {
  beforeEach(async () => {
    newLocation = locate
    journal = await openJournal((location = await locate()))
    cleanUp(() => journal.close())
  })
  describe('appending', appending)
  describe('reading a task', readingTasks)
  describe('listing', listing)
  describe('blobs', () => blobContract(() => journal, reopen))
  describe('large messages and artifacts', () => bulkContract(() => journal, reopen))
  describe('daily usage', () => usageContract(() => journal))
  describe('deliveries', deliveries)
  describe("the operator's queries", operating)
  describe('conversations with peers', peerConversations)
  describe('opening', opening)
}

function appending() {
  test('a conversation comes back after reopening, with its open tasks alone', async () => {
    const append = writerOf(journal, 'key')
    await append([...accepted('first'), ...accepted('second')])
    await append([ended('first'), { type: 'workStarted', taskId: 'second' }])
    await reopen()
    expect(await journal.conversations.load('key')).toMatchObject({
      version: 6,
      owner,
      historyLength: 0,
      tasks: [{ id: 'second', turnOpen: true }],
    })
    expect(await journal.conversations.withOpenTasks()).toEqual(['key'])
    expect(await journal.conversations.load('another')).toBeUndefined()
  })

  test('of two writers at one version, the second stores nothing', async () => {
    const results = await Promise.all(['a', 'b'].map((id) => writerOf(journal, 'key')(accepted(id))))
    expect(results).toEqual(['stored', 'stale'])
    expect(await journal.tasks.get('b')).toBeUndefined()
  })

  test('a repeated receipt undoes its own append, and no other in the same commit', async () => {
    const results = await Promise.all(
      ['one', 'one', 'two'].map((key, index) => {
        const taskId = `task${index}`
        const attached = { receipt: { key, digest: 'digest', taskId }, deliveries: [webhook(taskId)] }
        return writerOf(journal, `key${index}`)(accepted(taskId), attached)
      }),
    )
    expect(results).toEqual(['stored', 'repeated', 'stored'])
    expect(await journal.conversations.receipt('one')).toEqual({
      key: 'one',
      digest: 'digest',
      taskId: 'task0',
    })
    expect(await journal.conversations.load('key1')).toBeUndefined()
    expect((await journal.deliveries.pending('push')).map(({ taskId }) => taskId)).toEqual(['task0', 'task2'])
  })

  test('an append under a lease that nobody granted stores nothing', async () => {
    const lease = { subject: 'key', holder: 'gone', epoch: 1 }
    expect(await writerOf(journal, 'key')(accepted('task'), { lease })).toBe('stale')
    expect(await journal.conversations.load('key')).toBeUndefined()
  })

  test('closing waits for the appends under way', async () => {
    const appends = Array.from({ length: 600 }, (_, n) => writerOf(journal, `key${n}`)(accepted(`task${n}`)))
    await reopen()
    expect(new Set(await Promise.all(appends))).toEqual(new Set(['stored']))
    expect((await list()).total).toBe(600)
  })
}

function readingTasks() {
  test('any text comes back as it was written', async () => {
    const text = `nul \0 escape \u00010 lone \uD800 中文 🙂 '; drop table facts; -- $1 \\ ${'x'.repeat(2_000_000)}`
    await writerOf(journal, 'key')(accepted('task', { text }))
    expect((await journal.tasks.lastMessage('task')).parts).toEqual([{ text }])
  })

  test("an id with a NUL, and another owner's task, are simply not found", async () => {
    await writerOf(journal, 'key')(accepted('task'))
    expect(await journal.tasks.get('task', owner)).toMatchObject({ state: 'submitted', createdAt: NOW })
    expect(await journal.tasks.get('task', 'someone else')).toBeUndefined()
    expect(await journal.tasks.get('task\0')).toBeUndefined()
    expect(await list({ contextId: 'chat\0' })).toMatchObject({ tasks: [], total: 0 })
  })

  test('a task can be read as it was, and followed on from there', async () => {
    await writerOf(
      journal,
      'key',
    )([...accepted('task'), { type: 'workStarted', taskId: 'task' }, ended('task')])
    expect((await journal.tasks.asOf('task', 3))?.task.state).toBe('working')
    expect((await journal.tasks.asOf('task', 0))?.fact.type).toBe('taskAccepted')
    expect((await journal.tasks.facts('task', 1, 2)).map(({ seq }) => seq)).toEqual([2, 3])
  })

  test('an alias leads to its newest task', async () => {
    await writerOf(journal, 'key')([...accepted('t1', { alias: 'job' }), ...accepted('t2', { alias: 'job' })])
    expect((await journal.tasks.byAlias('job'))?.id).toBe('t2')
  })
}

function listing() {
  test('pages go from newest to oldest, and break ties by the bytes of the id', async () => {
    const append = writerOf(journal, 'key')
    await append(accepted('old'), { at: NOW - 1 })
    await append(['B', 'a', '_', '-c'].flatMap((id) => accepted(id)))
    const first = await list({ limit: 3 })
    const second = await list({ limit: 3, after: first.next })
    expect([idsOf(first), idsOf(second)]).toEqual([
      ['a', '_', 'B'],
      ['-c', 'old'],
    ])
    expect([first.total, second.next]).toEqual([5, undefined])
  })

  test('each filter has its own total', async () => {
    const append = writerOf(journal, 'key')
    await append([...accepted('a'), ...accepted('b'), ...accepted('c'), ended('a'), ended('b', 'failed')])
    await writerOf(journal, 'other')([...accepted('d', { contextId: 'other' }), ended('d')], { at: NOW + 1 })
    const filters = [{}, { state: 'completed' }, { state: 'submitted' }, { contextId: 'chat' }] as const
    const pages = await Promise.all([...filters, { statusSince: NOW + 1 }, { owner: 'nobody' }].map(list))
    expect(pages.map(({ total }) => total)).toEqual([4, 2, 1, 3, 1, 0])
    expect(pages.map(({ tasks }) => tasks.length)).toEqual([4, 2, 1, 3, 1, 0])
  })
}

function deliveries() {
  test('a delivery is pending until it is done, whatever its id', async () => {
    const delivery = webhook('task', 'id\0\u00011')
    await journal.deliveries.put(delivery)
    await journal.deliveries.update({ ...delivery, sentSeq: 3 })
    expect(await journal.deliveries.pending('push')).toEqual([{ ...delivery, sentSeq: 3 }])
    expect(await journal.deliveries.pending('hub')).toEqual([])
    await journal.deliveries.update({ ...delivery, done: true })
    expect(await journal.deliveries.pending('push')).toEqual([])
  })

  test('progress does not bring back a delivery that was removed', async () => {
    await journal.deliveries.put(webhook('task'))
    await journal.deliveries.remove(webhook('task'))
    await journal.deliveries.update(webhook('task'))
    expect(await journal.deliveries.ofTask('push', 'task')).toEqual([])
  })
}

function operating() {
  beforeEach(async () => {
    const append = writerOf(journal, 'key')
    await append([...accepted('a'), ...accepted('b'), ...accepted('c')], { deliveries: [webhook('b')] })
    await append([ended('a'), ended('b')], { at: NOW + 1 })
  })

  test('tasks and conversations are found across callers', async () => {
    const { overview } = journal
    const states = ['submitted', 'completed'] as const
    for (const filter of [{}, { door: caller.door, caller: caller.id }, { contextId: 'chat' }]) {
      expect(idsOf(await overview.latest({ states, limit: 5, ...filter }))).toEqual(['b', 'a', 'c'])
    }
    expect(await overview.countByState()).toContainEqual({ state: 'completed', total: 2 })
    expect(await journal.scan.withContextId('chat')).toMatchObject([{ key: 'key' }])
    expect(await overview.summariesAfter('', 5)).toMatchObject([{ key: 'key', contextId: 'chat' }])
    expect((await overview.outline('a')).map(({ seq }) => seq)).toEqual([1, 2, 7])
  })

  test('pruning spares a task with an unsent delivery, and keeps the totals right', async () => {
    expect(await journal.prune('completed', NOW + 2)).toMatchObject({ removed: 1 })
    const page = await list()
    expect([idsOf(page), page.total]).toEqual([['b', 'c'], 2])
  })
}

function peerConversations() {
  test('each session has its own conversation with each peer, and the last one stored counts', async () => {
    const key = { sessionId: 'session', peer: 'reviewer' }
    const latest = { contextId: 'remote', sent: { messageId: 'm', text: 'a \0 中文', hops: 1 } }
    await journal.peerConversations.put(key, { question: { taskId: 't' } })
    await journal.peerConversations.put(key, latest)
    expect(await journal.peerConversations.get(key)).toEqual(latest)
    expect(await journal.peerConversations.get({ ...key, peer: 'another' })).toEqual({})
    expect(await journal.peerConversations.get({ ...key, sessionId: 'another' })).toEqual({})
  })
}

function opening() {
  test('a store that has become empty is not taken for a first start', async () => {
    const emptied = { ...(await newLocation()), dshHome: location.dshHome }
    await expect(reopen(emptied)).rejects.toThrow(/journal that this node used before is missing/)
  })

  test("another node's journal is refused", async () => {
    const another = await newLocation()
    await reopen(another)
    await expect(reopen({ ...another, dshHome: location.dshHome })).rejects.toThrow(/replaced by another/)
  })
}

/** What the blob store must do, whichever database it is in. */
import { hash, randomBytes } from 'node:crypto'
import { buffer } from 'node:stream/consumers'
import { beforeEach, expect, test } from 'vitest'
import type { Journal } from '../../src/journal/journal.ts'
import { wholeTask } from '../../src/runtime/whole-task.ts'
import { accepted, ended, NOW, owner, writerOf } from './contract-support.ts'

const KIB = 1024
const bytes = randomBytes(1300 * KIB + 7)
const digest = (data: Uint8Array) => hash('sha256', data)

export function blobContract(journal: () => Journal, reopen: () => Promise<void>) {
  let append: ReturnType<typeof writerOf>
  const read = async (...args: Parameters<Journal['blobs']['read']>) => buffer(journal().blobs.read(...args))
  beforeEach(async () => {
    append = writerOf(journal(), 'key')
    await append(accepted('task'))
  })

  test('an account is charged for its own blobs, until they are removed', async () => {
    const { blobs } = journal()
    const first = await blobs.write('task', [bytes], 'alice')
    await blobs.write('task', [bytes.subarray(0, 5)], 'alice')
    await blobs.write('task', [bytes.subarray(0, 7)])
    expect([await blobs.bytesOf('alice'), await blobs.bytesOf('bob')]).toEqual([bytes.length + 5, 0])
    await blobs.remove(first)
    expect(await blobs.bytesOf('alice')).toBe(5)
  })

  test('a stream comes back after reopening, whole or by any range', async () => {
    const pieces = [bytes.subarray(0, 1), bytes.subarray(1, 1200 * KIB), bytes.subarray(1200 * KIB)]
    const blob = await journal().blobs.write('task', pieces)
    const empty = await journal().blobs.write('task', [])
    await reopen()
    expect(digest(await read(blob))).toBe(digest(bytes))
    expect(await read(empty)).toHaveLength(0)
    const edges = [0, 256 * KIB - 1, 256 * KIB, 1024 * KIB + 1, bytes.length + 1]
    for (const [start, end] of edges.flatMap((from) => edges.map((to) => [from, to]))) {
      expect(digest(await read(blob, { start, end }))).toBe(digest(bytes.subarray(start, end)))
    }
  })

  test('other writes commit while a stream is written, and the end of its task stops it', async () => {
    async function* endless() {
      yield bytes
      await append([ended('task')])
      for (;;) yield bytes
    }
    await expect(journal().blobs.write('task', endless())).rejects.toThrow('the task has ended')
    await expect(journal().blobs.write('unknown', [bytes])).rejects.toThrow('the task has ended')
  })

  test('a sweep spares a stream that is being written, and a whole blob of an ended task', async () => {
    async function* sweeping() {
      yield bytes
      await journal().blobs.sweep()
    }
    const blob = await journal().blobs.write('task', sweeping())
    await append([ended('task')])
    await journal().blobs.sweep()
    expect(digest(await read(blob))).toBe(digest(bytes))
  })

  test("retention removes a task's blobs and no others, and a reader is told", async () => {
    await append(accepted('kept'))
    const [removed, kept] = await Promise.all(
      ['task', 'kept'].map((id) => journal().blobs.write(id, [bytes])),
    )
    await append([ended('task')])
    await journal().prune('completed', NOW + 1)
    for (const start of [0, bytes.length - 1])
      await expect(read(removed!, { start })).rejects.toThrow('lacks the bytes')
    expect(digest(await read(kept!))).toBe(digest(bytes))
  })
}

export function bulkContract(journal: () => Journal, reopen: () => Promise<void>) {
  const raw = bytes.subarray(0, 300 * KIB).toString('base64')
  const text = '好\0\ud800'.repeat(10 * KIB)
  const artifact = { artifactId: 'a', name: 'report', parts: [{ raw, filename: 'report.bin' }] }

  async function store(id: string, content: object) {
    const message: any = { messageId: id, parts: [{ text: 'look' }], ...content }
    await writerOf(
      journal(),
      id,
    )([
      accepted(id)[0]!,
      { type: 'messageReceived', taskId: id, message },
      { type: 'artifactPublished', taskId: id, artifact },
    ])
    return message
  }

  test('a task and its facts hold none of them, and each is read whole when asked for', async () => {
    const contents = {
      file: { parts: [{ raw }] },
      text: { parts: [{ text }] },
      data: { parts: [{ data: [text] }] },
      manyParts: { parts: Array.from({ length: 1000 }, () => ({ text: 'x'.repeat(100) })) },
      metadata: { metadata: { text } },
    }
    const messages = await Promise.all(Object.entries(contents).map(([id, content]) => store(id, content)))
    await reopen()
    const { tasks } = journal()
    for (const message of messages) {
      const task = (await tasks.get(message.messageId))!
      expect(JSON.stringify([task, await tasks.facts(task.id, 0, 10)]).length).toBeLessThan(2 * KIB)
      expect(await tasks.lastMessage(task.id)).toEqual(message)
      expect(await wholeTask(tasks, task)).toMatchObject({ history: [{ message }], artifacts: [artifact] })
    }
  })

  test('an append can rest before it commits them, while other appends go ahead', async () => {
    const rests: number[] = []
    async function beforeBulk(bulkBytes: number) {
      rests.push(bulkBytes)
      await writerOf(journal(), 'other')(accepted('small'), { beforeBulk })
      expect(await journal().tasks.get('large')).toBeUndefined()
    }
    expect(await writerOf(journal(), 'own')(accepted('large', { text: raw }), { beforeBulk })).toBe('stored')
    expect(rests.map((bulkBytes) => Math.floor(bulkBytes / KIB))).toEqual([400])
  })

  test('an append that is refused stores no blob, and leaves the stored one alone', async () => {
    const first = await store('task', { parts: [{ raw }] })
    await store('task', { parts: [{ text }] })
    expect(await journal().tasks.lastMessage('task')).toEqual(first)
  })

  test('a page counts the blobs that it was asked for, and no others', async () => {
    for (const id of ['a', 'b', 'c']) await store(id, { parts: [{ raw }] })
    const lengthOf = async (withMessages: boolean, withOutput: boolean) =>
      (await journal().tasks.list({ owner, limit: 10, maxBytes: 1000 * KIB, withMessages, withOutput })).tasks
        .length
    expect([await lengthOf(false, false), await lengthOf(true, false), await lengthOf(true, true)]).toEqual([
      3, 2, 1,
    ])
  })
}

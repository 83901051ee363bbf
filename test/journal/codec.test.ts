/** Stored records are checked as they are written and read. */
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, test } from 'vitest'
import { emptyConversation } from '../../machines/conversation.ts'
import { decodeSnapshot, encodeSnapshot } from '../../src/journal/codec/snapshot.ts'
import { UnreadableRecord } from '../../src/journal/errors.ts'
import { openJournal } from '../../src/journal/open.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { accepted, writerOf } from './contract-support.ts'

const dataDirectory = temporaryDirectory()
const journal = await openJournal({ dataDirectory, dshHome: temporaryDirectory() })
cleanUp(() => journal.close())
const faults: Error[] = []
journal.onFault((error) => faults.push(error))
await writerOf(journal, 'neighbour')(accepted('neighbour'))

async function storeAndDamage(name: string, change: string) {
  await writerOf(journal, name)(accepted(name))
  using database = new DatabaseSync(join(dataDirectory, 'journal.sqlite'))
  database.prepare(change).run(name)
}

async function expectUnreadable(read: Promise<unknown>, subject: string, problem: string) {
  const error = await read.catch((rejection) => rejection)
  expect(error).toBeInstanceOf(UnreadableRecord)
  expect(error).toMatchObject({ subject, message: expect.stringContaining(problem) })
  expect(await journal.tasks.get('neighbour')).toMatchObject({ state: 'submitted' })
  expect(faults).toEqual([])
}

test.each([
  ['is cut short', 'substr(body, 1, 20)', 'not JSON'],
  ['is null', "'null'", 'expected object'],
  ['lacks a field', "json_remove(body, '$.caller.id')", 'caller.id'],
  ['has a field of the wrong type', "json_set(body, '$.seq', '1')", 'seq'],
  ['has an unknown type', "json_set(body, '$.type', 'toString')", 'type'],
])('a fact that %s is unreadable', async (name, body, problem) => {
  await storeAndDamage(name, `update facts set body = ${body} where subject = ? and seq = 1`)
  await expectUnreadable(journal.tasks.get(name), name, problem)
  await expectUnreadable(journal.conversations.load(name), name, problem)
})

test('a task without its first fact is unreadable', async () => {
  await storeAndDamage('headless', 'delete from facts where subject = ? and seq = 1')
  await expectUnreadable(journal.tasks.get('headless'), 'headless', 'first fact')
})

test.each([
  ['is empty', "'{}'", 'historyLength'],
  ['has half a binding', `json_set(summary, '$.binding', json('{"cwd":"/"}'))`, 'binding.sessionId'],
  ['is from a later format', "json_set(summary, '$.format', 99)", 'format'],
])(
  'a snapshot that %s is unreadable, and never passes for a new conversation',
  async (name, summary, problem) => {
    await storeAndDamage(name, `update conversations set summary = ${summary} where key = ?`)
    await expectUnreadable(journal.conversations.load(name), name, problem)
  },
)

test('a fact that could not be read back is not stored', async () => {
  const append = writerOf(journal, 'bad')
  await expect(append(accepted('bad', { queueTimeoutMs: NaN }))).rejects.toThrow('queueTimeoutMs')
  expect(await journal.conversations.load('bad')).toBeUndefined()
})

test('a snapshot keeps a field that nothing lists', () => {
  const summary = encodeSnapshot({ ...emptyConversation('key'), later: 1 })
  expect(decodeSnapshot({ key: 'key', summary })).toMatchObject({ later: 1 })
})

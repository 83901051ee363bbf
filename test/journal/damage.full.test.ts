import { closeSync, cpSync, openSync, readFileSync, truncateSync, writeFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { describe, expect, test } from 'vitest'
import { FORMAT } from '../../src/journal/migrations.ts'
import { openJournal } from '../../src/journal/open.ts'
import { JOURNAL_FILE } from '../../src/journal/sqlite/database.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { accepted, writerOf } from './contract-support.ts'

const PAGE_BYTES = 4096

/** A journal with two tasks. After a crash, the second is in the write-ahead log alone. */
async function storedJournal(ending: string) {
  const home = { dataDirectory: temporaryDirectory(), dshHome: temporaryDirectory() }
  const first = await openJournal(home)
  await writerOf(first, 'first')(accepted('first'))
  await first.close()
  const second = await openJournal(home)
  await writerOf(second, 'second')(accepted('second'))
  const dataDirectory = temporaryDirectory()
  if (ending === 'a crash') cpSync(home.dataDirectory, dataDirectory, { recursive: true })
  await second.close()
  if (ending !== 'a crash') cpSync(home.dataDirectory, dataDirectory, { recursive: true })
  const file = join(dataDirectory, JOURNAL_FILE)
  const files = ending === 'a crash' ? [file, `${file}-wal`] : [file]
  const contents = () => files.map((path) => readFileSync(path).toString('base64'))
  return { location: { ...home, dataDirectory }, file, contents }
}

function overwrite(file: string, position: number, length: number) {
  const descriptor = openSync(file, 'r+')
  writeSync(descriptor, Buffer.alloc(length, 'damage'), 0, length, position)
  closeSync(descriptor)
}

const DAMAGES: Record<string, (file: string) => void> = {
  'a ruined header': (file) => overwrite(file, 0, 100),
  'ruined first pages': (file) => overwrite(file, PAGE_BYTES, 2 * PAGE_BYTES),
  'a lost second half': (file) => truncateSync(file, 8 * PAGE_BYTES),
  'nothing left in it': (file) => writeFileSync(file, ''),
}

describe.each(['a clean stop', 'a crash'])('after %s', (ending) => {
  test.each(Object.keys(DAMAGES))(
    'a journal with %s is refused, and left as it was found',
    async (damage) => {
      const { location, file, contents } = await storedJournal(ending)
      DAMAGES[damage]!(file)
      const found = contents()
      await expect(openJournal(location)).rejects.toThrow(/(is damaged|is missing)\. Restore/)
      expect(contents().every((content, index) => content === found[index])).toBe(true)
    },
  )

  test('a whole journal opens with every task', async () => {
    const journal = await openJournal((await storedJournal(ending)).location)
    cleanUp(() => journal.close())
    expect(await journal.conversations.withOpenTasks()).toEqual(['first', 'second'])
  })
})

test('damage that opening does not meet is named by the read that does, and never passes for an empty result', async () => {
  const { location, file } = await storedJournal('a clean stop')
  const database = new DatabaseSync(file)
  const { rootpage } = database
    .prepare("select rootpage from sqlite_schema where name = 'open_tasks'")
    .get() as any
  database.close()
  overwrite(file, (rootpage - 1) * PAGE_BYTES, PAGE_BYTES)
  const journal = await openJournal(location)
  cleanUp(() => journal.close())
  const faults: Error[] = []
  journal.onFault((error) => faults.push(error))
  await expect(journal.conversations.withOpenTasks()).rejects.toThrow('the journal is damaged')
  expect(faults).toEqual([])
  await expect(writerOf(journal, 'third')(accepted('third'))).rejects.toThrow('the journal is damaged')
})

test('a journal from a newer version is refused, and left as it was found', async () => {
  const { location, file, contents } = await storedJournal('a clean stop')
  const database = new DatabaseSync(file)
  database.exec('update journal set format = format + 1')
  database.close()
  const found = contents()
  await expect(openJournal(location)).rejects.toThrow(
    `the journal has format ${FORMAT + 1}, from a newer dsh-a2a-node; this one reads up to format ${FORMAT}. Upgrade it`,
  )
  expect(contents()[0] === found[0]).toBe(true)
})

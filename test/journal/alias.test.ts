import { expect, test } from 'vitest'
import { journalOn } from '../../src/journal/open.ts'
import { memoryDatabase } from '../races/simulation/memory-database.ts'
import { accepted, ended, writerOf } from './contract-support.ts'

test('an alias names the task that followed its rejection, even if the clock was set back between them', async () => {
  const journal = journalOn(memoryDatabase())
  const append = writerOf(journal, 'chat')
  await append([...accepted('later id', { alias: 'job' }), ended('later id', 'rejected')])
  await append(accepted('earlier id', { alias: 'job' }))
  expect(await journal.tasks.byAlias('job')).toMatchObject({ id: 'earlier id' })
})

import { expect, test } from 'vitest'
import { ownerOf, type Caller } from '../../machines/vocabulary.ts'
import { journalOn } from '../../src/journal/open.ts'
import { memoryDatabase } from '../races/simulation/memory-database.ts'
import { accepted, caller, ended, writerOf } from './contract-support.ts'

const LARGE = 'x'.repeat(300_000)
const journal = journalOn(memoryDatabase())

/** Stores a task, and returns each way to read it. */
async function store(taskId: string, text: string, fields: Partial<Caller>) {
  const its = { ...caller, ...fields }
  const answer = { type: 'answerWritten', taskId, text, replace: false, last: true } as const
  await writerOf(journal, taskId)([...accepted(taskId, { caller: its }), answer, ended(taskId)])
  const query = { owner: ownerOf(its), limit: 1, withMessages: false, withOutput: true }
  return [
    () => journal.tasks.get(taskId),
    async () => (await journal.tasks.asOf(taskId, 4))?.task,
    async () => (await journal.tasks.list(query)).tasks[0],
  ]
}

test("a caller's large reads, in all its tenants, each get a turn of the event loop and hold up no other read", async () => {
  const flood = [...(await store('one', LARGE, {})), ...(await store('two', LARGE, { tenant: 'other' }))]
  const [small] = await store('small', 'hello', { tenant: 'third' })
  const [others] = await store('others', LARGE, { id: 'bob' })

  let turn = 0
  let next = setImmediate(function count() {
    turn++
    next = setImmediate(count)
  })
  const timed = async (read: () => Promise<any>) => ({ answer: (await read()).answer, turn })
  const [ofSmall, ofOthers, ...ofFlood] = await Promise.all([small!, others!, ...flood].map(timed))
  clearImmediate(next)

  expect(ofFlood.every(({ answer }) => answer === LARGE)).toBe(true)
  expect(new Set(ofFlood.map((read) => read.turn)).size).toBe(flood.length)
  expect([ofSmall!.turn, ofOthers!.turn]).toEqual([0, 1])
})

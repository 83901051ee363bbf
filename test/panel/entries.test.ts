import { expect, test } from 'vitest'
import { charts } from '../../scripts/machines/chart.ts'
import { readFactPage } from '../../src/operator/inspection/fact-pages.ts'
import { entriesOf } from '../../src/panel/client/conversation/entries.ts'
import { conversation } from '../../src/panel/client/locales/en/conversation.ts'
import { openStore } from '../operator/support.ts'

const piece = (text: string, replace = false, last = false) => ({
  type: 'answerWritten',
  text,
  replace,
  last,
})
const call = (callId: string) => ({ type: 'toolCalled', name: 'bash', callId })
const stepFinished = { type: 'stepFinished', workedMs: 1 }

async function store(facts: object[], state = 'working') {
  const { journal, addTask } = await openStore()
  const { id } = await addTask({ state, facts })
  return (afterSeq = 0) => readFactPage(journal.tasks, id, afterSeq)
}

async function textsOf(facts: object[]) {
  const page = await (await store(facts))()
  return entriesOf(page.facts).flatMap((entry) => (entry.type === 'text' && entry.text ? [entry.text] : []))
}

test("an earlier step's text stays, and that of a model call which was tried again goes", async () => {
  const plan = [piece('a ', true), piece('plan'), call('1'), stepFinished]
  const retried = [
    piece('', true),
    piece('broken'),
    piece('', true),
    piece('the an'),
    piece('swer', false, true),
  ]
  expect(await textsOf([...plan, ...retried])).toEqual(['a plan', 'the answer'])
})

test("a turn's last text stays when a subagent's result starts another, also if its end is stored late", async () => {
  const facts = [
    piece('dele', true),
    stepFinished,
    piece('gated'),
    piece('', true),
    piece('done', false, true),
  ]
  expect(await textsOf(facts)).toEqual(['delegated', 'done'])
})

test('a turn that closes with the text of the turn before does not repeat it', async () => {
  const interrupted = { type: 'turnInterrupted', workedMs: 1 }
  expect(await textsOf([piece('done', true), interrupted, piece('done', true, true)])).toEqual(['done'])
})

test('a text that is still being written is sent whole each time, so that a secret in it can be masked', async () => {
  const pieces = [piece('x', true), { type: 'timeWorked', workedMs: 1 }, ...Array(1200).fill(piece('y'))]
  const read = await store([call('1'), ...pieces])
  const again = await read((await read()).nextSeq)
  expect(again.facts).toMatchObject([{ text: `x${'y'.repeat(1200)}` }])
})

test('pages of facts follow each other with no gap and no repeat, and end', async () => {
  const ids = Array.from({ length: 4000 }, (_, n) => String(n))
  const read = await store(ids.map(call), 'completed')
  const pages = [await read()]
  while (pages.at(-1)!.hasMore) pages.push(await read(pages.at(-1)!.nextSeq))

  expect(pages.length).toBeGreaterThan(1)
  expect(
    pages.flatMap(({ facts }) => facts.flatMap((fact) => ('callId' in fact ? [fact.callId] : []))),
  ).toEqual(ids)
  expect((await read(pages.at(-1)!.nextSeq)).facts).toEqual([])
})

test('the diagrams have words for each state that they draw, and for no other', () => {
  const drawn = Object.entries(charts).flatMap(([region, { states }]) => [
    region,
    ...states
      .flatMap(({ name, children }) => [name, ...children.map((child) => `${name}.${child}`)])
      .map((path) => `${region}.${path}`),
  ])
  const worded = Object.keys(conversation).filter((key) => key.startsWith('machine.'))
  expect(worded.toSorted()).toEqual(drawn.map((path) => `machine.${path}`).toSorted())
})

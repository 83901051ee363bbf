import { beforeAll, expect, test } from 'vitest'
import { answerOf, statusTextOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'

let dsh: Dsh
let client: Client

beforeAll(async () => {
  dsh = await startDsh()
  client = await dsh.client()
})

const options = [{ label: 'yes' }, { label: 'no' }]

/** The model asks in two calls, and gives both questions the same id and the same words. */
function askAboutDatabases() {
  const prompt = marker()
  const ask = (header: string, multi_select: boolean) => ({
    tool: 'ask_user_question',
    arguments: { questions: [{ id: 'q', header, question: 'Delete it?', options, multi_select }] },
  })
  dsh.model.on(prompt, [ask('Database orders', false), ask('Database scratch', true)])
  return client.send(prompt)
}

test('a caller who reads only text is shown the number and header of each question', async () => {
  const asked = await askAboutDatabases()
  expect(statusTextOf(asked)).toBe(
    '1. [Database orders] Delete it?\n- yes\n- no\n\n' +
      '2. [Database scratch] Delete it? (choose one or more)\n- yes\n- no',
  )
  expect(answerOf(await client.send('only 2', { taskId: asked.id }))).toBe(
    'echo: The user was asked:\n1. [Database orders] Delete it?\n2. [Database scratch] Delete it?\n' +
      'The user answered:\nonly 2',
  )
})

test('each structured answer reaches the model beside its own question, in any order', async () => {
  const asked = await askAboutDatabases()
  const { questions } = asked.status!.message!.parts[1]!.content!.value
  const answers = [{ id: questions[1].id, selected: 'yes' }, { id: questions[0].id }]
  const task = await client.send('', { taskId: asked.id, parts: [{ data: { answers } }] })
  expect(answerOf(task)).toBe(
    'echo: The user answered your question:\n' +
      'Question: 2. [Database scratch] Delete it?\nAnswer: yes\n\n' +
      'Question: 1. [Database orders] Delete it?\nAnswer: (none given)',
  )
})

/** What a task or an idle agent goes on holding of a large input must not add up to the heap. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { directoryOf, useTools, type ToolCall } from '../harness/support.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { startDsh } from '../support/dsh.ts'
import { message, wire } from './support.ts'

const AS_HEAVY = { authorization: `Bearer ${tokenOf('heavy')}` }
const LARGE = 'x'.repeat(8_000_000)
const HEAP = { NODE_OPTIONS: '--max-old-space-size=256' }
/** So many large messages are more than the heap. There is no bystander, whose agents would push the idle ones out. */
const MESSAGES = 36

async function smallNode() {
  const dsh = await startDsh({ ui: false, env: HEAP, config: { auth: { clients: [client('heavy')] } } })
  const door = wire(dsh)
  const send = async (sent: object, configuration = {}) => {
    const params = { message: sent, configuration: { historyLength: 0, ...configuration } }
    return (await door.rpc('SendMessage', params, AS_HEAVY)).result.task.status.state
  }
  return { dsh, send }
}

test.each([
  ['file', { parts: [{ raw: LARGE, filename: 'large.bin' }] }],
  ['text', { parts: [{ text: LARGE }] }],
  ['metadata', { metadata: { note: LARGE } }],
])("idle agents keep nothing of their messages' large %s", async (_, fields) => {
  const { send } = await smallNode()
  for (let count = 0; count < MESSAGES; count++)
    expect(await send(message('hello', fields))).toBe('TASK_STATE_COMPLETED')
})

test.each([
  ['id', (count: number) => ({ messageId: `${count}${LARGE}` })],
  ['text', () => ({ parts: [{ text: `${' '.repeat(LARGE.length)}a title after much white space` }] })],
])("queued tasks keep nothing of their messages' large %s", async (_, fieldsOf) => {
  const { dsh, send } = await smallNode()
  const held = dsh.model.hold()
  for (let count = 0; count < MESSAGES; count++) {
    const sent = message(held.prompt, count < 4 ? {} : fieldsOf(count))
    expect(await send(sent, { returnImmediately: true })).toBe('TASK_STATE_SUBMITTED')
  }
})

test('an agent that pages through a file keeps only the lines that it has read', async () => {
  const { dsh } = await smallNode()
  const caller = await dsh.client({ token: tokenOf('heavy') })
  const file_path = join(await directoryOf(caller), 'long.log')
  // Node keeps a text of over 1 MB outside the heap, where this test would not notice it.
  writeFileSync(file_path, `${'a line of a long log'.padEnd(99)}\n`.repeat(10_000))
  const page = (_: unknown, index: number): ToolCall => ['read', { file_path, offset: index + 1, limit: 1 }]
  const results = await useTools(dsh, caller, Array.from({ length: 300 }, page))
  expect(results.at(-1)).toContain('300: a line of a long log')
})

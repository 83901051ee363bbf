import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'

let dsh
let client

beforeAll(async () => {
  dsh = await startDsh()
  client = await dsh.client()
})

test("the agent has its preset's tools, and writes a file with one", async () => {
  const content = marker()
  expect(stateOf(await client.send(call('write', { file_path: 'note.txt', content })))).toBe('completed')
  expect(readFileSync(join(dsh.workspace, 'note.txt'), 'utf8')).toBe(content)
  expect(dsh.model.requestsFor(content)[0].tools).toEqual(
    expect.arrayContaining(['bash', 'read', 'subagent']),
  )
})

test.each([
  { answer: 'no', runs: false },
  { answer: 'yes', runs: true },
])('a tool that needs approval, answered "$answer", runs: $runs', async ({ answer, runs }) => {
  const path = join(dsh.workspace, marker())
  const escalation = { sandbox_permissions: 'danger-full-access', justification: 'the test asks for it' }
  const parked = await client.send(call('write', { file_path: path, content: '', ...escalation }))
  expect(stateOf(parked)).toBe('input-required')
  expect(statusTextOf(parked)).toContain('the test asks for it')
  expect(existsSync(path)).toBe(false)

  const task = await client.send(answer, { taskId: parked.id, contextId: parked.contextId })
  expect(stateOf(task)).toBe('completed')
  expect(existsSync(path)).toBe(runs)
})

test("an agent that reads the node's token cannot pass it on", async () => {
  const task = await client.send(call('read', { file_path: join(dsh.dataDirectory, 'token') }))
  expect(answerOf(task)).toContain('[redacted]')
  expect(JSON.stringify(task)).not.toContain(dsh.token)
})

test('a profile without a UI asks questions once it has the row that the manual gives', async () => {
  const row = { id: 'tool-ask-user', name: '@deepseek-ai/dsh-tool-ask-user' }
  const bare = await startDsh({ ui: false, patch: [{ insert: [row] }] })
  const questions = [{ id: 'colour', question: 'Which colour?' }]
  const task = await (await bare.client()).send(call('ask_user_question', { questions }))
  expect([stateOf(task), statusTextOf(task)]).toEqual(['input-required', 'Which colour?'])
})

test('an unclear answer asks again, and the words of a no reach the agent', async () => {
  const path = join(dsh.workspace, marker())
  const escalation = { sandbox_permissions: 'danger-full-access', justification: 'the test asks for it' }
  const { id: taskId } = await client.send(call('write', { file_path: path, content: '', ...escalation }))

  const again = await client.send('perhaps', { taskId })
  expect([stateOf(again), statusTextOf(again)]).toEqual([
    'input-required',
    expect.stringContaining('neither yes nor no'),
  ])
  const streamed = await Array.fromAsync(client.stream('what is it for?', { taskId }) as AsyncIterable<any>)
  expect(streamed.at(-1).payload.value.status.message.messageId).not.toBe(again.status.message.messageId)

  const refused = await client.send('No, use the staging folder instead', { taskId })
  expect(answerOf(refused)).toContain('The user said: No, use the staging folder instead')
  expect(existsSync(path)).toBe(false)
})

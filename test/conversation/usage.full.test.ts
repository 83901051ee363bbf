/** The scripted model counts a token for each four characters that it is sent. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import type { ModelRequest } from '../../src/demo/model-request.ts'
import { stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { until } from '../support/wait.ts'
import { bash, ledgerTask } from './steps.ts'

const NEVER = { wait: new Promise(() => {}) }
const tokensOf = (requests: ModelRequest[]) =>
  requests.reduce((sum, { transcript }) => sum + Math.ceil(transcript.length / 4), 0)

let dsh: Dsh

beforeAll(async () => {
  const models = [{ id: 'deepseek-v4-flash', contextWindow: 60_000 }]
  dsh = await startDsh({ patch: [{ id: 'llm-deepseek', config: { models, maxTokens: 1000 } }] })
})

const inputTokensOf = async (id: string) => (await (await dsh.client()).get(id)).metadata?.usage?.inputTokens

test('a cancelled task has the tokens that it spent', async () => {
  const task = ledgerTask(dsh, (append, { toolResults }) =>
    toolResults.length > 0 ? NEVER : bash(append('1')),
  )
  const client = await dsh.client()
  const { id } = await client.submit(task.prompt)
  await until(() => task.requests().length === 2)
  expect((await client.cancel(id)).metadata?.usage.inputTokens).toBe(tokensOf(task.requests().slice(0, 1)))
})

test('a task that is continued has those of before the crash too', async () => {
  const task = ledgerTask(dsh, (append) => [bash(append('1')), NEVER, 'done'][task.requests().length - 1]!)
  const { id } = await (await dsh.client()).submit(task.prompt)
  await until(() => task.requests().length === 2)
  await dsh.kill()
  await dsh.start()
  expect(stateOf(await (await dsh.client()).settled(id))).toBe('completed')
  expect(await inputTokensOf(id)).toBe(tokensOf(task.requests().toSpliced(1, 1)))
})

test('a turn that a background job starts later counts towards the task that started the job', async () => {
  const job = bash('until [ -e go ]; do sleep 0.1; done', { run_in_background: true })
  const task = ledgerTask(dsh, (_, { toolResults }) => (toolResults.length > 0 ? 'started' : job))
  const first = dsh.model.requests.length
  const { id } = await (await dsh.client()).send(task.prompt)
  writeFileSync(join(dsh.workspace, 'go'), '')
  await until(() => dsh.model.requests.length === first + 3)
  await until(async () => (await inputTokensOf(id)) === tokensOf(dsh.model.requests.slice(first)))
})

test('compaction counts', async () => {
  const client = await dsh.client()
  const first = dsh.model.requests.length
  const ids: string[] = []
  while (dsh.model.requests.length - first === ids.length && ids.length < 20) {
    const prompt = `Page ${ids.length}: `
    dsh.model.on(prompt, 'Read')
    ids.push((await client.send(prompt + 'word '.repeat(5000), { contextId: 'long' })).id)
  }
  const requests = dsh.model.requests.slice(first)
  expect(requests.length).toBeGreaterThan(ids.length)
  const counted = await Promise.all(ids.map(inputTokensOf))
  expect(counted.reduce((sum, tokens) => sum + tokens)).toBe(tokensOf(requests))
})

import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { stateOf, statusTextOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import type { ToolCall } from './support.ts'

let dsh: Dsh
let client: Client

beforeAll(async () => {
  dsh = await startDsh()
  client = await dsh.client()
})

const bash = (command: string, rest = {}): ToolCall => ['bash', { command, description: 'test', ...rest }]

/** The status updates of a task whose model makes these calls, from the first call on. */
async function updatesFor(calls: ToolCall[]) {
  const prompt = marker()
  const steps = calls.map(([tool, args]) => ({ tool, arguments: args }))
  dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'done' : steps))
  const events = await Array.fromAsync(client.stream(prompt))
  const updates = events.flatMap(({ payload }) => (payload?.$case === 'statusUpdate' ? payload.value : []))
  return updates.slice(updates.findIndex(({ status }) => status!.message))
}

test('each call is summarised when it starts, and says whether it succeeded when it ends', async () => {
  const content = marker()
  const updates = await updatesFor([
    ['write', { file_path: join(dsh.workspace, 'notes.txt'), content }],
    bash('cat notes.txt'),
    bash('exit 3'),
    ['read', { file_path: 'absent.txt' }],
    ['no_such_tool', {}],
  ])
  expect(updates.map(statusTextOf)).toEqual([
    'Using write: Write notes.txt',
    'Used write: Write notes.txt',
    'Using bash: cat notes.txt',
    'Used bash: cat notes.txt',
    'Using bash: exit 3',
    'Failed using bash: exit 3',
    'Using read: Read absent.txt',
    'Failed using read: Read absent.txt',
    'Using no_such_tool',
    'Failed using no_such_tool',
    '',
  ])
  const [started, ended] = updates.slice(4).map(({ status }) => status!.message?.metadata)
  const toolCallId = expect.any(String)
  expect(started).toEqual({ toolName: 'bash', toolCallId, toolSummary: 'exit 3', toolStatus: 'running' })
  expect(ended).toEqual({ ...started, toolStatus: 'failed' })
  expect(JSON.stringify(updates)).not.toContain(content)
})

test("the node's credentials and anybody else's are masked", async () => {
  const [update] = await updatesFor([bash(`DEPLOY_KEY=hunter2 true ${dsh.token}`)])
  expect(statusTextOf(update!)).toBe('Using bash: DEPLOY_KEY=[redacted] true [redacted]')
})

test('the to-do list and the jobs that still run come with the result, and outlast a restart', async () => {
  const todos = [
    { content: 'Start the server', status: 'completed' },
    { content: 'Test it', status: 'in_progress' },
  ]
  const updates = await updatesFor([
    ['todo_write', { todos }],
    bash('sleep 600', { run_in_background: true }),
  ])
  expect(updates[1]!.metadata!.todos).toEqual(todos)
  const { taskId, contextId, metadata } = updates.at(-1)!
  const runningJobs = [{ id: expect.any(String), summary: 'sleep 600' }]
  expect(metadata).toMatchObject({ todos, runningJobs })

  const { id } = await client.submit(call(...bash('sleep 601')), { contextId })
  await until(async () => statusTextOf(await client.get(id)) === 'Using bash: sleep 601')
  const cancelled = await client.cancel(id)
  expect([stateOf(cancelled), cancelled.metadata!.runningJobs]).toEqual(['canceled', runningJobs])

  const killed = await client.send(call('job_kill', { job_id: metadata!.runningJobs[0].id }), { contextId })
  expect(killed.metadata).not.toHaveProperty('runningJobs')

  await dsh.restart()
  expect((await (await dsh.client()).get(taskId)).metadata).toMatchObject({ todos, runningJobs })
})

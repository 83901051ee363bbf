/** Budgets, the usage report, the metrics' labels and the audit trail, on real dsh. */
import { randomUUID } from 'node:crypto'
import { beforeAll, describe, expect, test } from 'vitest'
import { CHANNEL } from '../../src/panel/wire.ts'
import { cli, cliJson } from '../cli/support.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { stateOf, statusTextOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'

const DAILY = 25_000
const PER_TASK = 150_000
const clients = [
  client('alice', { maxTokensPerDay: DAILY }),
  client('bob', { access: 'full' }),
  client('idle'),
]
const QUESTION = call('ask_user_question', { questions: [{ id: 'q', question: 'Which one?' }] })

let dsh: Dsh

beforeAll(async () => {
  dsh = await startDsh({ config: { auth: { clients }, agent: { maxTokensPerTask: PER_TASK } } })
})

const as = (id: string) => dsh.client({ token: tokenOf(id) })

/** A prompt to which the model never stops calling tools, at about 5,000 tokens of output a call. */
function runaway() {
  const prompt = marker()
  dsh.model.on(prompt, () => [
    { reasoning: 'hm. '.repeat(5000) },
    { tool: 'read', arguments: { file_path: `${marker()}.txt` } },
  ])
  return prompt
}

async function factsOf(contextId: string) {
  return (await cliJson(dsh, 'history', contextId)).facts
}

/** The last model call must have begun under the limit, and ended at or over it. */
async function expectStoppedAt(limit: number, task: any, modelCalls: number) {
  expect(stateOf(task)).toBe('failed')
  expect(statusTextOf(task)).toContain('BUDGET_EXCEEDED')
  const calls: number[] = (await factsOf(task.contextId))
    .filter(({ type }) => type === 'usageRecorded')
    .map(({ detail }) => detail.split(' + ').reduce((sum, part) => sum + Number(part), 0))
  const total = calls.reduce((sum, tokens) => sum + tokens)
  expect(calls).toHaveLength(modelCalls)
  expect(total).toBeGreaterThanOrEqual(limit)
  expect(total - calls.at(-1)!).toBeLessThan(limit)
  return total
}

function post(id: string, messageId: string) {
  return fetch(`${dsh.url}/message:send`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${tokenOf(id)}`,
      'content-type': 'application/json',
      'a2a-version': '1.0',
    },
    body: JSON.stringify({ message: { messageId, role: 'ROLE_USER', parts: [{ text: 'more' }] } }),
  })
}

describe('budgets', () => {
  let aliceTokens: number

  test("a runaway agent stops within one model call of its caller's daily budget", async () => {
    const [prompt, messageId] = [runaway(), randomUUID()]
    const alice = await as('alice')
    const task = await alice.send(prompt, { messageId })
    aliceTokens = await expectStoppedAt(DAILY, task, dsh.model.requestsFor(prompt).length)

    expect((await alice.send(prompt, { messageId })).id, 'a repeat is no new work').toBe(task.id)
    expect(dsh.log.find(({ message }) => message === 'a task ended as failed')?.fields).toEqual({
      taskId: task.id,
      contextId: task.contextId,
      conversation: expect.stringMatching(/^[0-9a-f]{64}$/),
      caller: 'a2a:alice',
      agent: 'default',
      messageId,
      tokens: aliceTokens,
      code: 'BUDGET_EXCEEDED',
      reason: statusTextOf(task),
    })
  })

  test("a runaway subagent stops within one model call of its task's budget, and the conversation goes on", async () => {
    const before = dsh.model.requests.length
    const bob = await as('bob')
    const delegation = { tool: 'subagent', arguments: { description: 'work', prompt: runaway() } }
    dsh.model.on('delegate', ({ toolResults }) => (toolResults.length > 0 ? 'waiting' : delegation))
    const task = await bob.send('delegate')
    await expectStoppedAt(PER_TASK, task, dsh.model.requests.length - before)
    expect(stateOf(await bob.send('hello', { contextId: task.contextId }))).toBe('completed')
  })

  test('metrics name the caller and the agent, and start at zero', async () => {
    const headers = { authorization: `Bearer ${tokenOf('bob')}` }
    const lines = (await (await fetch(`${dsh.url}/metrics`, { headers })).text()).split('\n')
    expect(lines).toEqual(
      expect.arrayContaining([
        'a2a_node_tasks_ended_total{state="failed",agent="default",caller="a2a:alice"} 1',
        'a2a_node_tasks_ended_total{state="failed",agent="default",caller="a2a:idle"} 0',
        'a2a_node_task_failures_total{code="BUDGET_EXCEEDED",agent="default"} 2',
        'a2a_node_task_failures_total{code="TURN_TIMEOUT",agent="default"} 0',
      ]),
    )
    const tokens = lines.filter((line) => /^a2a_node_model_tokens_total.*alice/.test(line))
    expect(tokens.reduce((sum, line) => sum + Number(line.split(' ')[1]), 0)).toBe(aliceTokens)
  })

  test('usage reports them as a table, JSON or CSV, and refuses a wrong date', async () => {
    const { usage } = await cliJson(dsh, 'usage', '--caller', 'alice')
    expect(usage).toMatchObject([
      { caller: 'a2a:alice', agent: 'default', tasks: 1, totalTokens: aliceTokens },
    ])
    const { stdout } = await cli(dsh, ['usage', '--csv', '--caller', 'a2a:alice', '--since', usage[0].day])
    const [names, cells] = stdout.split('\n').map((line) => line.split(','))
    expect(cells).toEqual(names!.map((name) => String(usage[0][name])))
    expect((await cli(dsh, ['usage'])).stdout).toMatch(/a2a:alice .*\n.*a2a:bob .*\nTotal +3 /)
    expect(await cli(dsh, ['usage', '--until', '2027-02-30'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('until: takes a date'),
    })
  })

  test('new work gets 429 and the time to return, also after a crash, until the budget is raised', async () => {
    await dsh.kill()
    await dsh.start()
    const refusal = await post('alice', randomUUID())
    expect(refusal.status).toBe(429)
    const [midnight] = /\d{4}-\d\d-\d\dT00:00:00\.000Z/.exec(await refusal.text())!
    const returnAt =
      Date.parse(refusal.headers.get('date')!) + 1000 * Number(refusal.headers.get('retry-after'))
    expect(Math.round(returnAt / 600_000)).toBe(Date.parse(midnight) / 600_000)

    const raised = [client('alice', { maxTokensPerDay: 10 * DAILY }), ...clients.slice(1)]
    expect((await dsh.save({ config: { auth: { clients: raised } } })).message).toMatch(/^applied/)
    expect((await post('alice', randomUUID())).status).toBe(200)
  })
})

test("a task's budget counts what it used before a question and a restart", async () => {
  const prompt = marker()
  const question = { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'More?' }] } }
  dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'asked' : question))
  const { id: taskId } = await (await as('bob')).send(prompt)
  await dsh.reload({ config: { auth: { clients }, agent: { maxTokensPerTask: 1 } } })
  const calls = dsh.model.requests.length

  expect(statusTextOf(await (await as('bob')).send('yes', { taskId }))).toContain('BUDGET_EXCEEDED')
  expect(dsh.model.requests).toHaveLength(calls)
  await dsh.save({ config: { auth: { clients } } })
})

describe('the audit trail', () => {
  function inPanel(method: string, payload: object) {
    return fetch(new URL(`${CHANNEL}/${method}`, dsh.uiUrl), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ type: 'client-request', rpcId: '1', method, payload }),
    })
  }

  test('the journal says who answered, approved, cancelled and reset', async () => {
    const bob = await as('bob')
    const contextId = marker()
    const ask = async (prompt = QUESTION) => (await bob.send(prompt, { contextId })).id

    await bob.send('this one', { contextId, taskId: await ask() })
    const escalation = { sandbox_permissions: 'danger-full-access', justification: 'a test' }
    const taskId = await ask(call('bash', { command: 'true', description: 'nothing', ...escalation }))
    await inPanel('answer', { taskId, text: 'yes' })
    await bob.settled(taskId)
    await bob.cancel(await ask())
    await inPanel('cancel', { taskId: await ask() })
    await cli(dsh, ['cancel', await ask()])
    await cli(dsh, ['reset', contextId, '--yes'])

    const commands = (await factsOf(contextId)).filter(({ by }) => by)
    expect(commands).toMatchObject([
      { type: 'messageReceived', by: 'caller' },
      { type: 'messageReceived', by: 'panel' },
      { type: 'inputResolved', by: 'panel', detail: 'approved' },
      { type: 'taskEnded', by: 'caller' },
      { type: 'taskEnded', by: 'panel' },
      { type: 'taskEnded', by: 'cli' },
      { type: 'sessionBound', by: 'cli' },
    ])
  })

  test("the log has each task's two lines, with the caller's own id and without its text", async () => {
    const [prompt, messageId] = [marker(), randomUUID()]
    const { id: taskId, contextId } = await (await as('bob')).send(prompt, { messageId })
    const about = { taskId, messageId, caller: 'a2a:bob', agent: 'default' }
    await expect
      .poll(() => dsh.log.filter(({ fields }) => fields?.taskId === taskId))
      .toMatchObject([
        { message: 'a task was accepted', fields: { ...about, contextId } },
        { message: 'a task ended as completed', fields: about },
      ])
    expect(dsh.output).not.toContain(prompt)
  })
})

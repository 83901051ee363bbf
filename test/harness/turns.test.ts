import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf, textOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { converse, typeInUi, ui, useTool } from './support.ts'

let dsh: Dsh
let client: Client

beforeAll(async () => {
  const policy = { id: 'blocking', name: join(import.meta.dirname, 'blocking-plugin.ts') }
  dsh = await startDsh({ patch: [{ insert: [policy] }] })
  client = await dsh.client()
})

const TODO = { tool: 'todo_write', arguments: { todos: [{ content: 'work', status: 'pending' }] } }

/** A prompt to which the model gives these replies, one for each request. */
function scripted(...replies: any[]) {
  const prompt = marker()
  dsh.model.on(prompt, () => replies.shift())
  return prompt
}

/** A prompt that starts a background job, which ends when `finish` is called. */
function backgroundJob() {
  const flag = marker()
  const command = `until [ -e ${flag} ]; do sleep 0.05; done`
  const prompt = scripted(
    { tool: 'bash', arguments: { command, description: 'wait', run_in_background: true } },
    'started',
  )
  return { prompt, flag, finish: () => writeFileSync(join(dsh.workspace, flag), '') }
}

/** A message shows as soon as it is queued. */
const shownInUi = (sessionId: string, text: string) =>
  until(async () => JSON.stringify(await ui(dsh, 'session.history', { sessionId })).includes(text))

describe('the answer', () => {
  test('is the last assistant message, and a retried call leaves nothing in the stream', async () => {
    const dropped = ['lost ', 'text', { end: 'dropped' }]
    const prompt = scripted(['Let me see.', TODO], dropped, [{ reasoning: 'hm' }, 'the ', 'answer'])
    let taskId = ''
    let streamed = ''
    for await (const { payload } of client.stream(prompt)) {
      if (payload?.$case !== 'artifactUpdate') continue
      taskId = payload.value.taskId
      streamed = (payload.value.append ? streamed : '') + textOf(payload.value.artifact!.parts)
    }
    expect(streamed).toBe('the answer')
    expect(answerOf(await client.get(taskId))).toBe('the answer')
  })

  test('costs one model call, with none for the title, and reports its usage', async () => {
    const prompt = marker()
    const before = dsh.model.requests.length
    const task = await client.send(prompt)
    const { items } = await ui(dsh, 'session.list')
    expect(JSON.stringify(items)).toContain(prompt)
    expect(dsh.model.requests).toHaveLength(before + 1)
    const inputTokens = Math.ceil(dsh.model.requestsFor(prompt)[0]!.transcript.length / 4)
    expect(task.metadata?.usage).toMatchObject({ inputTokens })
  })

  test.each([
    ['the output limit', 'output limit', () => scripted(['so far', { end: 'max-tokens' }])],
    ["the host's policy", 'blocked', () => `${scripted(['so far', TODO])} block me`],
  ])('is kept when %s fails the task', async (_cause, reason, prompt) => {
    const task = await client.send(prompt())
    expect([stateOf(task), answerOf(task)]).toEqual(['failed', 'so far'])
    expect(statusTextOf(task)).toContain(reason)
  })

  test("is replaced by a model's error, without the host's paths and addresses", async () => {
    const message = `no model at ${dsh.model.url}/v1, see ${dsh.home}/x.log or "/my files/y" on 10.1.2.3:8000`
    const task = await client.send(scripted({ status: 400, message }))
    expect(stateOf(task)).toBe('failed')
    expect(statusTextOf(task)).toContain('no model at [url] see [path] or [path] on [address]')
  })
})

describe('a cancelled turn', () => {
  test.each([
    ["before the model's first byte", []],
    ['in the middle of a reply', ['so far']],
  ])('ends at once, and is recorded, %s', async (_when, before) => {
    const { contextId, sessionId } = await converse(dsh, client)
    const held = dsh.model.hold({ before })
    const { id } = await client.submit(held.prompt, { contextId })
    await held.reached()
    await until(async () => answerOf(await client.get(id)) === before.join(''))
    expect(stateOf(await client.cancel(id))).toBe('canceled')
    await shownInUi(sessionId, '"kind":"aborted"')
    expect(answerOf(await client.send('next', { contextId }))).toBe('echo: next')
  })
})

describe('subagents', () => {
  test('hold their task open until the turn that their result starts has ended', async () => {
    const before = dsh.model.requests.length
    const child = dsh.model.hold({ after: [marker()] })
    const prompt = scripted(
      { tool: 'subagent', arguments: { description: 'work', prompt: child.prompt } },
      'waiting',
    )
    const { id } = await client.submit(prompt)
    await until(async () => answerOf(await client.get(id)) === 'waiting')
    expect(stateOf(await client.get(id))).toBe('working')

    child.release()
    const task = await client.settled(id)
    expect(stateOf(task)).toBe('completed')
    expect(answerOf(task)).toMatch(/^echo: Background subagent .*marker-/s)
    const requests = dsh.model.requests.slice(before)
    const inputTokens = requests.reduce((sum, { transcript }) => sum + Math.ceil(transcript.length / 4), 0)
    expect(task.metadata?.usage).toMatchObject({ inputTokens })
  })

  test('are stopped with their task, and wake no model afterwards', async () => {
    const child = dsh.model.hold()
    const prompt = scripted(
      { tool: 'subagent', arguments: { description: 'work', prompt: child.prompt } },
      'waiting',
    )
    const { id, contextId } = await client.submit(prompt)
    const { signal } = await child.reached()
    await until(async () => answerOf(await client.get(id)) === 'waiting')

    const before = dsh.model.requests.length
    await client.cancel(id)
    await until(() => signal.aborted)
    expect(answerOf(await client.send('next', { contextId }))).toBe('echo: next')
    expect(dsh.model.requests).toHaveLength(before + 1)
  })
})

describe('a background job', () => {
  test("does not hold its task, and its turn is no part of the next task's answer", async () => {
    const job = backgroundJob()
    const { contextId, sessionId } = await converse(dsh, client, job.prompt)
    const { promise: wait, resolve: release } = Promise.withResolvers<void>()
    // The job's turn fails, after which dsh would leave the queued task lying.
    dsh.model.on(job.flag, ({ toolResults }) =>
      toolResults[0] ? { status: 400 } : ['about the job', { wait }, TODO],
    )
    job.finish()
    await until(() => dsh.model.requestsFor(job.flag)[0])

    const prompt = marker()
    const { id } = await client.submit(prompt, { contextId })
    await shownInUi(sessionId, prompt)
    release()
    expect(answerOf(await client.settled(id))).toBe(`echo: ${prompt}`)
  })

  test('that ends during a later task gets a turn of its own, in which nobody can be asked', async () => {
    const job = backgroundJob()
    const { contextId, sessionId } = await converse(dsh, client, job.prompt)
    const ask = { tool: 'ask_user_question', arguments: { questions: [{ id: 'a', question: 'And now?' }] } }
    dsh.model.on(job.flag, ({ toolResults }) => toolResults[0] ?? ask)
    const held = dsh.model.hold({ after: ['mine'] })
    const { id } = await client.submit(held.prompt, { contextId })
    await held.reached()
    job.finish()
    await shownInUi(sessionId, ') finished')
    held.release()

    const task = await client.settled(id)
    expect([stateOf(task), answerOf(task)]).toEqual(['completed', 'mine'])
    const { toolResults } = await until(() => dsh.model.requestsFor(job.flag)[1])
    expect(toolResults[0]).toContain('nobody to ask')
  })
})

describe('a person in the UI', () => {
  test.each(['queue', 'steer'])('who types (%s) during a task is answered after it, apart', async (mode) => {
    const { contextId, sessionId } = await converse(dsh, client)
    const held = dsh.model.hold({ after: ['mine'] })
    const person = dsh.model.hold()
    const { id } = await client.submit(held.prompt, { contextId })
    await held.reached()
    await typeInUi(dsh, sessionId, person.prompt, mode)
    held.release()

    await person.reached()
    const task = await client.settled(id)
    expect([stateOf(task), answerOf(task)]).toEqual(['completed', 'mine'])
    person.release()
  })

  test('keeps their turn when the task that waits behind it is cancelled', async () => {
    const { contextId, sessionId } = await converse(dsh, client)
    const person = dsh.model.hold()
    await typeInUi(dsh, sessionId, person.prompt)
    const { signal } = await person.reached()
    const prompt = marker()
    const { id } = await client.submit(prompt, { contextId })
    await shownInUi(sessionId, prompt)
    await client.cancel(id)

    expect(signal.aborted).toBe(false)
    person.release()
    expect(answerOf(await client.send('recall', { contextId }))).toBe('nothing')
  })

  test('can cancel a task', async () => {
    const { contextId, sessionId } = await converse(dsh, client)
    const held = dsh.model.hold()
    const { id } = await client.submit(held.prompt, { contextId })
    await held.reached()
    await ui(dsh, 'session.cancel', { sessionId })
    expect(stateOf(await client.settled(id))).toBe('canceled')
  })
})

describe('a request for input', () => {
  test('takes structured answers, which reach the model beside their questions', async () => {
    const colour = { id: 'c', question: 'Which colours?', multi_select: true, options: [{ label: 'red' }] }
    const asked = await client.send(call('ask_user_question', { questions: [colour] }))
    const parts = [{ data: { answers: [{ id: 'c', selected: ['red'], custom: 'teal' }] } }]
    const task = await client.send('', { taskId: asked.id, contextId: asked.contextId, parts })
    expect(answerOf(task)).toContain('Question: Which colours?\nAnswer: red; teal')
  })

  test('that is malformed goes back to the model, not to the caller', async () => {
    expect(await useTool(client, 'ask_user_question', { questions: [{ id: 'a' }] })).toContain(
      'questions[0].question',
    )
  })

  test('for approval shows the arguments, and a yes runs the call', async () => {
    const file = join(dsh.root, marker())
    const args = { command: `touch ${file}`, description: 'touch', sandbox_permissions: 'danger-full-access' }
    const asked = await client.send(call('bash', { ...args, justification: 'outside' }))
    expect(JSON.stringify(asked.status)).toContain(args.command)
    expect(existsSync(file)).toBe(false)
    await client.send('yes', { taskId: asked.id, contextId: asked.contextId })
    expect(existsSync(file)).toBe(true)
  })

  test("for a plan's review is refused", async () => {
    expect(await useTool(client, 'exit_plan_mode', { plan: '# Plan' })).toContain('nobody can review a plan')
  })
})

describe('a session whose agent is live', () => {
  const damage = (log: string) => writeFileSync(log, readFileSync(log).fill(0, 300, 400))
  const shorten = (log: string) => writeFileSync(log, readFileSync(log).subarray(0, -200))

  test.each([
    ['removed', rmSync],
    ['damaged', damage],
    ['cut short', shorten],
  ])('and whose file is %s fails the next task, and works again once restored', async (_how, harm) => {
    const secret = marker()
    const { contextId, log } = await converse(dsh, client, secret)
    const contents = () => (existsSync(log) ? readFileSync(log) : null)
    const intact = contents()!
    harm(log)
    const harmed = contents()

    for (const attempt of [marker(), marker()]) {
      expect(statusTextOf(await client.send(attempt, { contextId }))).toContain('A2A_HISTORY_UNAVAILABLE')
      expect(dsh.model.requestsFor(attempt)).toEqual([])
    }
    expect(contents()).toEqual(harmed)
    writeFileSync(log, intact)
    expect(answerOf(await client.send('recall', { contextId }))).toBe(secret)
  })

  /** Resolves once a task has lost its session in the middle of its turn, and the next has failed too. */
  async function loseDuringTurn(contextId: string, lose: () => void) {
    const held = dsh.model.hold()
    const { id } = await client.submit(held.prompt, { contextId })
    await held.reached()
    lose()
    held.release()
    expect(statusTextOf(await client.settled(id))).toContain('A2A_HISTORY_UNAVAILABLE')
    expect(statusTextOf(await client.send('again', { contextId }))).toContain('A2A_HISTORY_UNAVAILABLE')
  }

  test('and whose file is removed during a turn works again from a backup', async () => {
    const secret = marker()
    const { contextId, log } = await converse(dsh, client, secret)
    const backup = readFileSync(log)
    await loseDuringTurn(contextId, () => rmSync(log))
    // dsh lists its sessions as it starts, and gives up at one with no header.
    await ui(dsh, 'session.list')
    expect(readdirSync(dirname(log))).toEqual([expect.stringContaining('.remnant-')])
    writeFileSync(log, backup)
    expect(answerOf(await client.send('recall', { contextId }))).toBe(secret)
  })

  test('and that cannot be written during a turn is written later, but never onto an older copy', async () => {
    const secret = marker()
    const { contextId, log } = await converse(dsh, client, secret)
    const older = readFileSync(log)
    const away = join(dsh.root, secret)
    await loseDuringTurn(contextId, () => renameSync(dirname(log), away))

    mkdirSync(dirname(log))
    writeFileSync(log, older)
    expect(statusTextOf(await client.send('recall', { contextId }))).toContain('was replaced')
    expect(readFileSync(log)).toEqual(older)

    renameSync(join(away, basename(log)), log)
    expect(answerOf(await client.send('recall', { contextId }))).toBe(secret)
  })
})

test("a person's turn goes on when the node releases its agent, and the next task remembers it", async () => {
  await dsh.reload({ config: { agent: { maxLiveAgents: 1 } } })
  client = await dsh.client()
  const { contextId, sessionId } = await converse(dsh, client)
  const secret = marker()
  const person = dsh.model.hold({ after: [secret] })
  await typeInUi(dsh, sessionId, person.prompt)
  await person.reached()
  await client.send('takes the only place for a live agent')
  person.release()
  expect(answerOf(await client.send('recall', { contextId }))).toBe(secret)
})

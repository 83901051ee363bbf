/** Answers in JSON, as callers meet them on real dsh. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Part, type Task } from '@a2a-js/sdk'
import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'

const outputSchema = {
  type: 'object',
  properties: { verdict: { enum: ['approve', 'reject'] } },
  required: ['verdict'],
  additionalProperties: false,
}
const metadata = { outputSchema }
const GOOD = { verdict: 'approve' }
const ANSWER = [{ data: GOOD, mediaType: 'application/json' }]
const QUESTION = { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Which?' }] } }

let dsh: Dsh

beforeAll(async () => {
  dsh = await startDsh({ config: { auth: { clients: [client('ci'), client('admin', { access: 'full' })] } } })
})

const as = (id = 'ci') => dsh.client({ token: tokenOf(id) })
const submit = (value: unknown) => ({ tool: 'submit_answer', arguments: { value } })
const partsOf = ({ artifacts }: Task) =>
  artifacts.flatMap(({ parts }) => parts.map((part) => Part.toJSON(part)))

/** A new prompt, to which the model gives these replies in turn, and the last one from then on. */
function replying(...replies: any[]) {
  const prompt = marker()
  dsh.model.on(prompt, () => {
    const reply = replies.length > 1 ? replies.shift() : replies[0]
    return typeof reply === 'function' ? reply() : reply
  })
  return prompt
}

test.each([
  ['through the tool', ['Looks fine.', submit(GOOD)]],
  ['through the tool, as text', submit(JSON.stringify(GOOD))],
  ['as its last message', ['{"verdict":', ' "approve"}']],
  ['in a code fence', '```json\n{"verdict": "approve"}\n```\n'],
])('the model is shown the schema, and gives the value %s', async (_, reply) => {
  const prompt = replying(reply)
  const task = await (await as()).send(prompt, { metadata })
  expect([stateOf(task), partsOf(task)]).toEqual(['completed', ANSWER])
  expect(dsh.model.requestsFor(prompt)).toMatchObject([
    { prompt: expect.stringContaining(JSON.stringify(outputSchema)) },
  ])
})

test('it is told of two mistakes, and a stream has nothing but the value', async () => {
  const prompt = replying(['Let me see.', submit({ verdict: 'maybe' })], 'I approve.', submit(GOOD))
  const events = await Array.fromAsync((await as('admin')).stream(prompt, { metadata }))
  const updates = events.flatMap(({ payload }) =>
    payload?.$case === 'artifactUpdate' ? [payload.value] : [],
  )
  expect(updates).toMatchObject([{ append: false, lastChunk: true }])
  expect(updates[0]!.artifact!.parts.map((part) => Part.toJSON(part))).toEqual(ANSWER)
  const [, second, third] = dsh.model.requestsFor(prompt)
  expect(second!.toolResults[0]).toMatch(/\/verdict must be equal to .*"approve","reject"/)
  expect(third!.transcript).toContain('the last message is not JSON')
})

test.each([
  ['wrong values', () => [submit({ a: marker() }), submit({})], /required property 'verdict'/],
  ['calls with no value', { tool: 'submit_answer', arguments: GOOD }, /value/],
  ['prose', 'I approve.', /not JSON/],
])('a third round of %s fails the task, and the conversation goes on', async (_, reply, problem) => {
  const [caller, prompt] = [await as(), replying(reply)]
  const task = await caller.send(prompt, { metadata })
  expect([stateOf(task), task.metadata!.errorCode, task.artifacts]).toEqual(['failed', 'INVALID_OUTPUT', []])
  expect(statusTextOf(task)).toMatch(problem)
  expect(dsh.model.requestsFor(prompt)).toHaveLength(3)

  expect(answerOf(await caller.send('hello', { contextId: task.contextId }))).toBe('echo: hello')
})

test("a conversation keeps its first task's tools, and only a task that asks for JSON can submit any", async () => {
  const caller = await as()
  const first = await caller.send(replying(submit(GOOD)), { metadata })
  const plain = replying(submit(GOOD), 'In words.')
  expect(answerOf(await caller.send(plain, { contextId: first.contextId }))).toBe('In words.')
  expect(dsh.model.requestsFor(plain)[1]!.toolResults[0]).toContain('does not ask for JSON')

  const { contextId } = await caller.send('hello')
  const late = replying(JSON.stringify(GOOD))
  expect(partsOf(await caller.send(late, { contextId, metadata }))).toEqual(ANSWER)
  expect(JSON.stringify(dsh.model.requestsFor(late)[0]!.body)).not.toContain('submit_answer')
})

test('acceptedOutputModes asks for any JSON, but only if it names nothing else', async () => {
  const caller = await as()
  const send = async (...acceptedOutputModes: string[]) =>
    partsOf(
      (await caller.sdk.sendMessage(
        caller.request(replying('Hi', '[1]'), {}, { acceptedOutputModes }),
      )) as Task,
    )
  expect(await send('application/json')).toEqual([{ data: [1], mediaType: 'application/json' }])
  expect(await send('application/json', 'text/plain')).toEqual([{ text: 'Hi' }])
})

test('a schema that cannot be used is refused before any work', async () => {
  const prompt = marker()
  const sent = (await as()).send(prompt, { metadata: { outputSchema: { $ref: '#' } } })
  await expect(sent).rejects.toThrow(/metadata.outputSchema cannot be used: its references form a loop/)
  expect(dsh.model.requestsFor(prompt)).toEqual([])
})

test('the schema and the count of mistakes hold across a question and a crash', async () => {
  const ask = async () => (await as()).send(replying('Prose.', ['I must ask.', QUESTION]), { metadata })
  const [mends, fails] = [await ask(), await ask()]
  expect([stateOf(mends), mends.artifacts]).toEqual(['input-required', []])
  const other = (await as()).send('red', { taskId: mends.id, metadata: { outputSchema: {} } })
  await expect(other).rejects.toThrow(/set by its first message/)

  const killed = Promise.withResolvers<void>()
  const held = [{ wait: killed.promise }]
  const answers = [replying(submit({}), held, submit(GOOD)), replying('More prose.', held, 'Yet more.')]
  await (await as()).submit(answers[0]!, { taskId: mends.id, metadata })
  await (await as()).submit(answers[1]!, { taskId: fails.id })
  await until(() => answers.every((answer) => dsh.model.requestsFor(answer).length === 2))
  await dsh.kill()
  killed.resolve()
  await dsh.start()

  const caller = await as()
  expect(partsOf(await caller.settled(mends.id))).toEqual(ANSWER)
  expect(statusTextOf(await caller.settled(fails.id))).toMatch(/^INVALID_OUTPUT/)
  expect(dsh.model.requestsFor(answers[1]!)).toHaveLength(3)
})

test('send --schema prints the value alone', async () => {
  const file = join(dsh.root, 'schema.json')
  writeFileSync(file, JSON.stringify(outputSchema))
  const sent = await cli(dsh, ['send', '--schema', file, replying(['Fine.', submit(GOOD)])])
  expect([sent.code, JSON.parse(sent.stdout)]).toEqual([0, GOOD])

  writeFileSync(file, '{"type": 1}')
  expect((await cli(dsh, ['send', '--schema', file, 'hi'])).stderr).toContain('the schema cannot be used')
})

test('the card declares all that a caller can ask for', async () => {
  const { capabilities } = await (await as()).sdk.getAgentCard()
  expect(capabilities!.extensions.map(({ uri }) => uri.split(':').at(-2))).toEqual(
    expect.arrayContaining(['workspace', 'output-schema', 'large-files', 'progress']),
  )
})

test.each([
  ['a message in JSON replaces it', '{"verdict": "approve"}', { verdict: 'reject' }],
  ['a message in prose leaves it', 'Nothing to add.', GOOD],
])("once a value is submitted and a subagent's result comes, %s", async (_, lastMessage, submitted) => {
  const result = marker()
  const child = dsh.model.hold({ after: [result] })
  const delegate = { tool: 'subagent', arguments: { description: 'check', prompt: child.prompt } }
  const prompt = replying(delegate, submit(submitted))
  dsh.model.on(result, lastMessage)
  const admin = await as('admin')
  const { id } = await admin.submit(prompt, { metadata })
  await until(async () => statusTextOf(await admin.get(id)).startsWith('Used submit_answer'))
  child.release()
  expect(partsOf(await admin.settled(id))).toEqual(ANSWER)
})

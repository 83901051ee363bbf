/** Messages that name no task, and messages that refer to others. Brackets cite the A2A specification. */
import { randomUUID } from 'node:crypto'
import { beforeAll, describe, expect, test } from 'vitest'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { ASK, ASK_TOOL, AUTH, message, TOKENS, wire } from './support.ts'

let dsh: Dsh
let door: ReturnType<typeof wire>

beforeAll(async () => {
  const limits = { maxQueuedTasksPerCaller: 4, maxQueuedTasksPerConversation: 3 }
  dsh = await startDsh({ ui: false, patch: ASK_TOOL, config: { auth: AUTH, limits } })
  door = wire(dsh)
})

const AT_ONCE = { returnImmediately: true }
const COMPLETED = { state: 'TASK_STATE_COMPLETED' }
const answerOf = (task: any) => task.artifacts[0].parts[0].text
const cancel = (...tasks: any[]) => Promise.all(tasks.map(({ id }) => door.rpc('CancelTask', { id })))

describe('while a conversation waits for input, a message with no taskId', () => {
  test('is the answer if it blocks, and its repeat gets the same task [3.3.1]', async () => {
    const { id, contextId } = await door.send(ASK)
    const [word, messageId] = [marker(), randomUUID()]
    const sends = Array.from({ length: 3 }, () => door.send(word, { contextId, messageId }))
    for (const task of await Promise.all(sends)) expect(task).toMatchObject({ id, status: COMPLETED })

    const next = await door.send(ASK, { contextId })
    expect((await door.send(word, { contextId, messageId })).id).toBe(id)
    expect(dsh.model.requests.filter(({ prompt }) => prompt.includes(word))).toHaveLength(1)
    await cancel(next)
  })

  test('is the answer if it streams', async () => {
    const { id, contextId } = await door.send(ASK)
    const stream = await door.stream('SendStreamingMessage', { message: message('staging', { contextId }) })
    await stream.ended
    expect([stream.events[0].result.task.id, stream.answer]).toEqual([id, expect.stringContaining('staging')])
  })

  test.each([true, false])('is the answer if it refers to the task (with a contextId: %s)', async (named) => {
    const { id, contextId } = await door.send(ASK)
    const fields = { referenceTaskIds: ['other', id], ...(named && { contextId }), messageId: randomUUID() }
    expect((await door.send('red', fields, AT_ONCE)).id).toBe(id)
    expect(await door.send('red', fields)).toMatchObject({ id, status: COMPLETED })
  })

  test('queues if it returns at once, and a full queue keeps out no answer', async () => {
    const { id, contextId } = await door.send(ASK)
    const queued = [
      await door.send('a', { contextId }, AT_ONCE),
      await door.send('b', { contextId }, AT_ONCE),
    ]
    expect(queued.map(({ status }) => status.message.parts[1].data.byTaskId)).toEqual([id, id])
    const last = await door.send(ASK)
    const refused = await door.rpc('SendMessage', { message: message('one too many') })
    expect(refused.error.data[0].reason).toBe('LIMIT_REACHED')
    expect(await door.send('red', { contextId })).toMatchObject({ id, status: COMPLETED })
    await cancel(last, ...queued)
  })

  test('that loses the race to another becomes a task of its own', async () => {
    const { id, contextId } = await door.send(ASK)
    const tasks = await Promise.all(['red', 'blue', 'green'].map((text) => door.send(text, { contextId })))
    expect(tasks.filter((task) => task.id === id)).toHaveLength(1)
    expect(tasks.map(({ status }) => status)).toMatchObject([COMPLETED, COMPLETED, COMPLETED])
  })

  test('that names a request meets that one or none', async () => {
    const { id, contextId, status } = await door.send(ASK)
    const send = (inputRequestId: string, messageId = randomUUID()) =>
      door.rpc('SendMessage', {
        message: message('red', { contextId, messageId, metadata: { inputRequestId } }),
      })
    const [open, messageId] = [status.message.parts[1].data.id, randomUUID()]
    expect((await send('an earlier one')).error.code).toBe(-32602)
    expect((await send(open, messageId)).result.task.id).toBe(id)
    expect((await send(open, messageId)).result.task.id).toBe(id)
    expect((await send(open)).error.message).toMatch(/names no open request/)
  })

  test('from another caller answers nothing, even if it refers to the task [13.1]', async () => {
    const asking = await door.send(ASK)
    const sent = message('red', { referenceTaskIds: [asking.id] })
    const { result } = await door.rpc(
      'SendMessage',
      { message: sent },
      { authorization: `Bearer ${TOKENS.bob}` },
    )
    expect(answerOf(result.task)).toBe('echo: red')
    await cancel(asking)
  })
})

test("the results of the caller's own referenced tasks reach the model, and nobody else's [3.4.3]", async () => {
  const [own, foreign] = [marker(), marker()]
  const mine = await door.send(own)
  const bobs = await door.rpc(
    'SendMessage',
    { message: message(foreign) },
    { authorization: `Bearer ${TOKENS.bob}` },
  )
  const referenceTaskIds = [bobs.result.task.id, 'missing', 'no\0id', mine.id, mine.id]
  const task = await door.send('recall', { referenceTaskIds })
  expect(answerOf(task)).toBe(own)
  expect(task.history[0].parts).toEqual([{ text: 'recall' }])
})

test('a message to a finished or invented task is told what to send instead [3.4.2]', async () => {
  for (const taskId of [(await door.send('hello')).id, 'invented']) {
    const { error } = await door.rpc('SendMessage', { message: message('more', { taskId }) })
    expect(error.message).toContain('with the contextId and no taskId')
  }
})

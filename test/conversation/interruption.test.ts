/** A crash, SIGTERM and a reload must all leave open tasks with the same outcomes. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'

const INTERRUPTIONS = {
  'kill -9': (dsh) => dsh.kill().then(() => dsh.start()),
  SIGTERM: async (dsh) => {
    expect(await dsh.stop()).toBe(0)
    await dsh.start()
  },
  'a reload': (dsh) => dsh.reload(),
}

let dsh

beforeAll(async () => {
  dsh = await startDsh({ config: { agent: { maxConcurrentTasks: 1, sandboxMode: 'read-only' } } })
})

describe.each(Object.keys(INTERRUPTIONS))('after %s', (interruption) => {
  const secret = marker()
  const file = marker()
  const queuedPrompts = [marker(), marker(), marker()]
  const tasks = {}
  let hold
  let client

  beforeAll(async () => {
    client = await dsh.client()
    tasks.finished = await client.send(`Remember ${secret}`, { messageId: secret })
    tasks.asking = await client.send(
      call('ask_user_question', { questions: [{ id: 'colour', question: 'Which colour?' }] }),
    )
    tasks.behindQuestion = await client.submit('next', { contextId: tasks.asking.contextId })
    tasks.approving = await client.send(
      call('write', {
        file_path: file,
        content: '',
        sandbox_permissions: 'workspace-write',
        justification: 'test',
      }),
    )
    expect([tasks.asking, tasks.approving].map(stateOf)).toEqual(['input-required', 'input-required'])

    const { contextId } = tasks.finished
    hold = dsh.model.hold({ before: ['half an answer'] })
    tasks.running = await client.submit(hold.prompt, { contextId })
    await hold.reached()
    tasks.queued = [
      await client.submit(queuedPrompts[0], { contextId }),
      await client.submit(queuedPrompts[1], { contextId }),
      await client.submit(queuedPrompts[2]),
    ]

    await INTERRUPTIONS[interruption](dsh)
    hold.release()
    // No client asks for these: the node has to pick them up by itself.
    await until(() => queuedPrompts.every((prompt) => dsh.model.requestsFor(prompt).length > 0))
    client = await dsh.client()
  })

  test('the task that was mid-turn goes on, and is not given its prompt again', async () => {
    expect(answerOf(await client.settled(tasks.running.id))).toBe('half an answerreleased')
    expect(dsh.model.requestsFor(hold.prompt)[1].prompts).toEqual([`Remember ${secret}`, hold.prompt])
  })

  test('queued tasks run once each, in order', async () => {
    for (const [index, prompt] of queuedPrompts.entries()) {
      expect(answerOf(await client.settled(tasks.queued[index].id))).toBe(`echo: ${prompt}`)
      expect(dsh.model.requestsFor(prompt)).toHaveLength(1)
    }
    expect(dsh.model.requestsFor(queuedPrompts[1])[0].prompts).toEqual([
      `Remember ${secret}`,
      hold.prompt,
      ...queuedPrompts.slice(0, 2),
    ])
  })

  test('a finished task reads as before, and repeating its message runs nothing', async () => {
    expect(await client.get(tasks.finished.id)).toEqual(tasks.finished)
    expect((await client.send(`Remember ${secret}`, { messageId: secret })).id).toBe(tasks.finished.id)
    expect(dsh.model.requestsFor(secret)).toHaveLength(1)
  })

  test('a question still waits and holds its queue, and its answer reaches the model', async () => {
    const { id, contextId } = tasks.asking
    const waiting = await client.get(id)
    expect([stateOf(waiting), statusTextOf(waiting)]).toEqual(['input-required', 'Which colour?'])
    expect(stateOf(await client.get(tasks.behindQuestion.id))).toBe('submitted')

    const colour = marker()
    const answered = await client.send(colour, { taskId: id, contextId })
    expect(answered.id).toBe(id)
    expect(answerOf(answered)).toContain(colour)
    expect(answerOf(await client.settled(tasks.behindQuestion.id))).toBe('echo: next')
  })

  test('an approval still waits, and its yes runs the call', async () => {
    const { id } = tasks.approving
    expect(stateOf(await client.get(id))).toBe('input-required')
    expect(existsSync(join(dsh.workspace, file))).toBe(false)
    expect(stateOf(await client.send('yes', { taskId: id }))).toBe('completed')
    expect(existsSync(join(dsh.workspace, file))).toBe(true)
  })

  test('the node has logged no fault', () => {
    expect(dsh.faults).toEqual([])
  })
})

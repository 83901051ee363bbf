import { describe, expect, test, vi } from 'vitest'
import { hubCaller } from '../../src/doors/hub/wire.ts'
import { removeEndedBefore } from '../../src/operator/retention.ts'
import { until } from '../support/wait.ts'
import { isEnding, label } from './support/cluster.ts'
import { joinedDoor } from './support/door.ts'

/** A turn that stays open for the prompt `hold`, until `release`. */
function holding() {
  const { promise, resolve } = Promise.withResolvers<string>()
  const turns: any[] = []
  const act = (prompt: string, turn: any) => (turns.push(turn), prompt === 'hold' ? promise : prompt)
  return { act, turns, release: () => resolve('released') }
}

const step = (turn: any, number: number) => turn.progress({ type: 'step/start', turn: 1, step: number })

describe('past the concurrency limit', () => {
  test('a queue timeout of 0 refuses at once, but lets a conversation queue behind itself', async () => {
    const { act, release } = holding()
    const node = await joinedDoor({ act, settings: { maxConcurrency: 1, queueTimeoutMs: 0 } })
    const { contextId } = await node.reached(await node.dispatch('hold'), 'WORKING')
    const { taskId } = await node.run('refused')
    expect(node.events(taskId)).toMatchObject([{ kind: 'failed', message: 'max concurrency reached (1)' }])
    const behind = await node.dispatch('behind', { contextId })
    await node.reached(behind, 'started')
    release()
    expect((await node.ended(behind)).kind).toBe('completed')
  })

  test('a queue timeout of 0 keeps the free slot for the task that it accepts, whoever asks meanwhile', async () => {
    const { act, release } = holding()
    const node = await joinedDoor({ act, settings: { maxConcurrency: 1, queueTimeoutMs: 0 } })
    const { conversations } = node.runtime.journal
    const { append } = conversations
    const caller = { door: 'a2a', tenant: '', authenticated: true, id: 'rival', access: 'full' } as const
    vi.spyOn(conversations, 'append').mockImplementationOnce(async (first) => {
      await node.runtime.submit({ caller, message: { messageId: 'm', parts: [{ text: 'hold' }] } })
      return append(first)
    })
    expect((await node.run('hello')).data.finalResponse).toBe('hello')
    release()
  })

  test('a slot that was kept for a task is freed if that cannot be stored', async () => {
    const node = await joinedDoor({ settings: { maxConcurrency: 1, queueTimeoutMs: 0 } })
    vi.spyOn(node.runtime.journal.conversations, 'append').mockRejectedValueOnce(new Error('disk I/O error'))
    expect((await node.run('hello')).kind).toBe('completed')
  })

  test('a task that times out in the queue fails, and may be dispatched again', async () => {
    const { act, release } = holding()
    const node = await joinedDoor({ act, settings: { maxConcurrency: 1, queueTimeoutMs: 77_000 } })
    const held = await node.dispatch('hold')
    await node.reached(held, 'WORKING')
    const taskId = await node.dispatch('later')
    await node.skip(77_000)
    expect(await node.ended(taskId)).toMatchObject({ kind: 'failed', message: 'max concurrency reached (1)' })
    release()
    const again = await node.next(
      () => node.dispatch('later', { taskId }),
      (event) => isEnding(event) && event.taskId === taskId,
    )
    expect(again.data.finalResponse).toBe('later')
    expect(await node.next(() => node.dispatch('later', { taskId }))).toEqual(again)
  })
})

describe('a conversation that is opened by someone else while a push is being read', () => {
  test.each([
    ['unknown contextId', 'send', {}],
    ['DshSessionMismatch', 'dispatch', { metadata: { sessionId: 'mine' } }],
  ] as const)('refuses it with "%s"', async (message, push, fields) => {
    const node = await joinedDoor({ settings: { contextPolicy: 'client' } })
    const { runtime } = node
    const submit = runtime.submit.bind(runtime)
    vi.spyOn(runtime, 'submit').mockImplementationOnce(async (late) => {
      await submit({
        caller: hubCaller('node:9'),
        contextId: 'c',
        message: { messageId: 'm', parts: [{ text: 'first' }] },
      })
      return submit(late)
    })
    const refusal = await node.next(() => node[push]('second', { contextId: 'c', ...fields }))
    expect(refusal).toMatchObject({ message: expect.stringContaining(message), data: { refusal: 'invalid' } })
  })
})

describe('the buffer', () => {
  test('drops and counts the oldest progress in an outage, and never a result', async () => {
    const { act, turns, release } = holding()
    const node = await joinedDoor({ act, settings: { eventBufferSize: 10 } })
    const taskId = await node.dispatch('hold')
    await until(() => turns[0] && node.status().bufferedEvents === 0)
    node.network.cut()
    await node.reaches('backingOff')
    for (let number = 1; number <= 25; number++) step(turns[0], number)
    release()
    expect(node.status().droppedEvents).toBe(15)
    expect(node.status().bufferedEvents).toBeGreaterThanOrEqual(10)

    node.network.mend()
    expect((await node.ended(taskId)).data.finalResponse).toBe('released')
    expect(node.steps(taskId).map(({ seq }) => seq)).toEqual([16, 17, 18, 19, 20, 21, 22, 23, 24, 25])
    await expect.poll(() => node.status().bufferedEvents).toBe(0)
  })

  test('is bounded in bytes too, since a model may give a tool any name', async () => {
    const { act, turns, release } = holding()
    const node = await joinedDoor({ act, settings: { eventBufferSize: 100 } })
    await node.dispatch('hold')
    await until(() => turns[0] && node.status().bufferedEvents === 0)
    node.network.cut()
    await node.reaches('backingOff')
    const name = 'x'.repeat(40_000)
    for (let call = 0; call < 10; call++)
      turns[0].progress({ type: 'tool/call', turn: 1, step: 1, callId: 'c', name })
    expect(node.status().droppedEvents).toBe(8)
    release()
  })

  test('sends a small burst of progress at once, and the rest in batches that each fit a message', async () => {
    const { act, turns, release } = holding()
    const node = await joinedDoor({ act, settings: { eventBatchMs: 600_000 } })
    const taskId = await node.dispatch('hold')
    await until(() => turns[0] && node.status().bufferedEvents === 0)
    for (let number = 1; number <= 900; number++) step(turns[0], number)
    await until(() => node.steps(taskId).length === 8)
    release()
    await node.ended(taskId)
    const sizes = node.events(taskId).flatMap(({ data }) => data.events?.length ?? [])
    expect(sizes[0]).toBe(8)
    expect(sizes.length).toBeLessThan(6)
    expect(node.steps(taskId)).toHaveLength(900)
    expect(node.network.attempts).toBe(1)
  })

  test('never gives a step the number of one from before a restart', async () => {
    const [first, second] = [holding(), holding()]
    const node = await joinedDoor({ act: first.act })
    const taskId = await node.dispatch('hold')
    await until(() => first.turns[0])
    for (const number of [1, 2, 3]) step(first.turns[0], number)
    await until(() => node.steps(taskId).length === 3)
    await node.runtime.stop()

    await joinedDoor({ act: second.act, home: node.home, hub: node.hub })
    step(await until(() => second.turns[0]), 4)
    const { seq } = await until(() => node.steps(taskId).find(({ payload }) => payload.step === 4))
    expect(seq).toBeGreaterThan(3)
    second.release()
  })

  test("keeps a real hub's results from the launcher's local one", async () => {
    const real = await joinedDoor({ act: holding().act })
    const taskId = await real.dispatch('hold')
    await real.reached(taskId, 'WORKING')
    await real.runtime.stop()

    const local = await joinedDoor({ home: real.home, settings: { isLocal: true } })
    await local.run('hello')
    await local.runtime.stop()
    expect(local.events(taskId)).toEqual([])
    await joinedDoor({ home: real.home, hub: real.hub })
    expect((await real.ended(taskId)).kind).toBe('completed')
  })
})

describe('pushes that wait for the journal', () => {
  test('are bounded in bytes, and those past the bound are refused aloud', async () => {
    const node = await joinedDoor({ act: () => 'done' })
    const stalled = Promise.withResolvers<undefined>()
    vi.spyOn(node.runtime.journal.tasks, 'byAlias').mockReturnValueOnce(stalled.promise)
    const first = await node.dispatch('first')
    // A task that does not exist, so that nothing so large is stored afterwards.
    const heavy = () => node.send('x'.repeat(2 ** 24), { taskId: 'unknown' })
    await Promise.all([heavy(), heavy()])
    expect((await node.run('one too many')).data.refusal).toBe('queueFull')
    stalled.resolve(undefined)
    expect((await node.ended(first)).kind).toBe('completed')
    await until(() => node.events('(unresolved)').length === 2)
    expect((await node.run('after')).kind).toBe('completed')
  })
})

describe('the reports of a task', () => {
  test('that cannot be read are tried ever less often, and go out once it can', async () => {
    const node = await joinedDoor()
    const read = vi.spyOn(node.runtime.journal.tasks, 'facts').mockRejectedValue(new Error('disk I/O error'))
    const taskId = await node.dispatch('hello')
    while ((await node.skip(1000, 2000)) < 2000);
    read.mockRestore()
    expect((await node.ended(taskId)).data.finalResponse).toBe('hello')
  })

  test('that is no longer stored are not waited for', async () => {
    const node = await joinedDoor()
    const { tasks, deliveries } = node.runtime.journal
    const read = vi.spyOn(tasks, 'asOf').mockResolvedValue(undefined)
    await node.dispatch('hello')
    await until(async () => read.mock.calls.length > 0 && (await deliveries.pending('hub')).length === 0)
    expect(node.events()).toEqual([])
  })
})

describe('a hub that takes less than it should', () => {
  test('and hangs up over a long message gets a minimal one, instead of the same one for ever', async () => {
    const node = await joinedDoor({ act: () => 'x'.repeat(40_000), settings: { maxMessageBytes: 100_000 } })
    expect(await node.run('hello')).toMatchObject({ kind: 'completed', data: { truncated: true } })
  })

  test('and refuses an event in every form still gets the result', async () => {
    const node = await joinedDoor()
    await node.hub.refuse('"kind":"started"', 1000)
    const { taskId, data } = await node.run('hello')
    expect(data.finalResponse).toBe('hello')
    expect(node.events(taskId).map(label)).not.toContain('started')
    expect(node.status().droppedEvents).toBe(1)
  })

  test('and refuses a result in every form for a while gets it whole in the end', async () => {
    const node = await joinedDoor()
    await node.hub.refuse('"kind":"completed"', 4)
    const taskId = await node.dispatch('hello')
    expect((await node.ended(taskId)).data.finalResponse).toBe('hello')
  })

  test('and refuses everything for a while still gets every piece of a long answer', async () => {
    const { promise, resolve } = Promise.withResolvers<string>()
    const node = await joinedDoor({ act: () => promise })
    const taskId = await node.dispatch('hello')
    await node.reached(taskId, 'WORKING')
    await node.hub.refuse('reportTaskEvent', 1000)
    resolve('x'.repeat(40_000))
    // The wait that follows the refusal of the minimal form.
    await until(() => [...node.timers].some(({ ms }) => ms >= 800 && ms <= 1600))
    await node.hub.refuse('reportTaskEvent', 0)
    await node.ended(taskId)
    const pieces = node.events(taskId).flatMap(({ data }) => data.artifact?.parts ?? [])
    expect(pieces.map(({ text }) => text).join('')).toHaveLength(40_000)
    expect(node.status().droppedEvents).toBe(0)
  })
})

describe('a refusal is not taken for a failure', () => {
  test('when it answers the repeat of a task that retention has removed', async () => {
    const { act, turns } = holding()
    const node = await joinedDoor({ act })
    const payload = {
      id: 'p',
      payloadType: 'dsh.a2a.message',
      payload: { a2a: { parts: [{ text: 'once' }] } },
    }
    await node.hub.push('7', 'payloadDispatched', payload)
    const { taskId } = await node.run('once')
    let removed = 0
    await until(async () => (removed += await removeEndedBefore(node.runtime.journal, Date.now() + 1)) === 2)

    const reported = node.argumentsOf('reportPayload').length
    await node.hub.push('7', 'payloadDispatched', payload)
    expect(await node.next(() => node.dispatch('once', { taskId }))).toMatchObject({
      taskId: '(unresolved)',
      message: expect.stringContaining('has already run'),
      data: { refusedTaskId: taskId },
    })
    expect(node.argumentsOf('reportPayload')).toHaveLength(reported)
    expect(turns).toHaveLength(2)
  })

  test('because no task may have the id under which refusals go', async () => {
    const node = await joinedDoor()
    expect((await node.run('hello', { taskId: '(unresolved)' })).data.refusal).toBe('invalid')
  })
})

describe('a push that meets a fault of the journal', () => {
  test('is tried again, ahead of those that came after it', async () => {
    const prompts: string[] = []
    const node = await joinedDoor({
      act: (text) => (prompts.push(text), text),
      settings: { contextPolicy: 'client' },
    })
    vi.spyOn(node.runtime.journal.tasks, 'byAlias').mockRejectedValueOnce(new Error('disk I/O error'))
    await Promise.all(['first', 'second'].map((prompt) => node.run(prompt, { contextId: 'adopted' })))
    expect(prompts).toEqual(['first', 'second'])
  })

  test('is refused aloud if the node stops meanwhile', async () => {
    const node = await joinedDoor()
    const lookUp = vi
      .spyOn(node.runtime.journal.tasks, 'byAlias')
      .mockRejectedValue(new Error('disk I/O error'))
    const taskId = await node.dispatch('hello')
    await until(() => lookUp.mock.calls.length > 0)
    await node.runtime.stop()
    expect(await node.ended('(unresolved)')).toMatchObject({
      message: expect.stringContaining('the node cannot take work'),
      data: { refusal: 'unavailable', refusedTaskId: taskId },
    })
  })
})

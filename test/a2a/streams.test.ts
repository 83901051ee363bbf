/** Streams that a phone can rely on. Brackets cite the A2A specification. */
import { beforeAll, describe, expect, test } from 'vitest'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { ASK, ASK_TOOL, AUTH, envelope, message, readEvents, wire } from './support.ts'

let dsh: Dsh
let door: ReturnType<typeof wire>

beforeAll(async () => {
  dsh = await startDsh({
    ui: false,
    patch: ASK_TOOL,
    config: { auth: AUTH, server: { heartbeatIntervalMs: 50 } },
  })
  door = wire(dsh)
})

const after = (id: number | string) => ({ 'last-event-id': String(id) })

async function finish(method: string, params: object, headers?: Record<string, string>) {
  const stream = await door.stream(method, params, headers)
  expect(await stream.ended).toBe(true)
  return stream
}

/** A stream that has had "first ", and gets "second" on `release()`. */
async function halfway() {
  const held = dsh.model.hold({ before: ['first '], after: ['second'] })
  const params = { message: message(held.prompt) }
  const stream = await door.stream('SendStreamingMessage', params)
  await stream.reaches('first ')
  const { id, contextId } = stream.events[0].result.task
  return { ...held, params, stream, id, contextId, lastId: stream.events.at(-1)!.id }
}

describe('an answer', () => {
  test('is one artifact, which the first chunk creates and every later one extends [4.2.2]', async () => {
    const { stream, release } = await halfway()
    release()
    await stream.ended
    const chunks = stream.events.flatMap(({ result }) => result.artifactUpdate ?? [])
    expect(new Set(chunks.map(({ artifact }) => artifact.artifactId)).size).toBe(1)
    expect(chunks.map(({ append = false }) => append)).toEqual(chunks.map((_, index) => index > 0))
    expect(chunks.map(({ lastChunk = false }) => lastChunk)).toEqual(
      chunks.map((_, index) => index === chunks.length - 1),
    )
    expect(stream.answer).toBe('first second')
  })

  test('from a model call that is retried is withdrawn, and an empty one is no artifact [3.7]', async () => {
    const held = dsh.model.hold({
      before: ['let me see'],
      after: [{ end: 'dropped' }],
    })
    const stream = await door.stream('SendStreamingMessage', { message: message(held.prompt) })
    await stream.reaches('let me see')
    dsh.model.on(held.prompt, { reasoning: 'there is nothing to say' })
    held.release()
    await stream.ended
    expect([stream.answer, stream.states.at(-1)]).toEqual(['', 'TASK_STATE_COMPLETED'])
    expect((await door.rpc('GetTask', { id: stream.events[0].result.task.id })).result).not.toHaveProperty(
      'artifacts',
    )
  })
})

describe('a stream', () => {
  test('shows a tool call and its outcome as statuses [4.2.1]', async () => {
    const { events } = await finish('SendStreamingMessage', {
      message: message(call('glob', { pattern: '*' })),
    })
    expect(events.flatMap(({ result }) => result.statusUpdate?.status.message ?? [])).toMatchObject([
      { parts: [{ text: 'Using glob: Glob *' }], metadata: { toolName: 'glob', toolStatus: 'running' } },
      { parts: [{ text: 'Used glob: Glob *' }], metadata: { toolName: 'glob', toolStatus: 'succeeded' } },
    ])
  })

  test('is not cut short by returnImmediately [3.2.2]', async () => {
    const params = { message: message('hello'), configuration: { returnImmediately: true } }
    expect((await finish('SendStreamingMessage', params)).answer).toBe('echo: hello')
  })

  test('carries heartbeats while it is quiet [3.5.2]', async () => {
    const { stream, release } = await halfway()
    const before = stream.heartbeats
    await expect.poll(() => stream.heartbeats).toBeGreaterThan(before + 1)
    release()
  })

  test('closes on a question, while one that joins later waits for the answer [3.1.6, 11.7]', async () => {
    const asking = await finish('SendStreamingMessage', { message: message(ASK) })
    expect(asking.states.at(-1)).toBe('TASK_STATE_INPUT_REQUIRED')
    const { task } = asking.events[0].result
    const replayed = await finish('SubscribeToTask', { id: task.id }, after(asking.events[0].id))
    expect(replayed.events).toEqual(asking.events)

    const waiting = await door.stream('SubscribeToTask', { id: task.id })
    await door.send('red', { taskId: task.id })
    await waiting.ended
    expect(waiting.states.join(' ')).toMatch(/^TASK_STATE_INPUT_REQUIRED .* TASK_STATE_COMPLETED$/)
    const whole = await finish('SubscribeToTask', { id: task.id }, after(asking.events[0].id))
    expect(whole.events).toEqual([...asking.events, ...waiting.events.slice(1)])
  })

  test('opens with all output so far, and has the same events for every subscriber [3.1.6, 3.5.2]', async () => {
    const { id, stream, release } = await halfway()
    const subscribers = await Promise.all(
      Array.from({ length: 20 }, () => door.stream('SubscribeToTask', { id })),
    )
    const seen = stream.events.length
    await subscribers[0].reaches('first ')
    subscribers.pop()!.drop()
    release()
    await Promise.all([stream, ...subscribers].map(({ ended }) => ended))
    for (const { events, answer } of subscribers) {
      expect([answer, events.slice(1)]).toEqual(['first second', stream.events.slice(seen)])
    }
  })

  test.each(['GET', 'POST'])('can be opened with %s on HTTP+JSON [11.3.2]', async (method) => {
    const { id, release } = await halfway()
    const stream = readEvents(await door.request(`/tasks/${id}:subscribe`, { method }))
    release()
    await stream.ended
    expect(stream.events.at(-1)).toMatchObject({
      statusUpdate: { status: { state: 'TASK_STATE_COMPLETED' } },
    })
  })

  test('whose reader has stalled holds nobody up, and misses nothing [3.5.2]', async () => {
    const chunks = Array.from({ length: 24 }, (_, index) => `${index} `.padEnd(256 * 1024, '.'))
    const held = dsh.model.hold({ after: chunks })
    const { id } = await door.send(held.prompt, {}, { returnImmediately: true })
    const stalled = await door.request('/', { body: envelope('SubscribeToTask', { id }) })
    const reading = await door.stream('SubscribeToTask', { id })
    held.release()
    await reading.ended
    const resumed = readEvents(stalled)
    await resumed.ended
    expect([reading, resumed].map(({ answer }) => answer === chunks.join(''))).toEqual([true, true])
  })
})

describe('a client that lost its connection', () => {
  test('finds that the task went on, and gets just what it missed [3.5.2]', async () => {
    const { id, stream, release, lastId, params, prompt } = await halfway()
    stream.drop()
    release()
    await until(
      async () => (await door.rpc('GetTask', { id })).result.status.state === 'TASK_STATE_COMPLETED',
    )

    const resumed = await finish('SubscribeToTask', { id }, after(lastId))
    expect(resumed.events[0]).toMatchObject({
      id: lastId,
      result: { task: { artifacts: [{ parts: [{ text: 'first ' }] }] } },
    })
    expect([resumed.answer, resumed.states]).toEqual([
      'first second',
      ['TASK_STATE_WORKING', 'TASK_STATE_COMPLETED'],
    ])
    expect((await finish('SendStreamingMessage', params, after(lastId))).events).toEqual(resumed.events)
    expect(dsh.model.requestsFor(prompt)).toHaveLength(1)

    const codeAfter = async (eventId: number | string) =>
      (await door.rpc('SubscribeToTask', { id }, after(eventId))).error.code
    expect(await codeAfter(resumed.events.at(-1)!.id)).toBe(-32004)
    expect([await codeAfter('soon'), await codeAfter(1e6)]).toEqual([-32602, -32602])
  })

  test('to a reload is told so, instead of seeing a normal end [3.3.2]', async () => {
    const { stream } = await halfway()
    const held = dsh.model.hold()
    const blocked = door.http('/message:send', { body: { message: message(held.prompt) } })
    await held.reached()
    await dsh.reload()
    expect(await stream.ended).toBe(true)
    expect(stream.events.at(-1)!.error.data[0].reason).toBe('UNAVAILABLE')
    expect((await blocked).status).toBe(503)
  })

  test('to a crash replays from its last event, retries safely and answers its question [3.3.1, 3.4.3]', async () => {
    const asking = await door.send(ASK)
    const { id, contextId, lastId, params, prompt, release } = await halfway()
    const word = marker()
    await door.send(word, { contextId }, { returnImmediately: true })
    await dsh.kill()
    await dsh.start()

    release()
    await until(() => dsh.model.requestsFor(word)[0])
    const resumed = await finish('SubscribeToTask', { id }, after(lastId))
    expect(resumed.events.at(-1)!.result.statusUpdate.status).toMatchObject({ state: 'TASK_STATE_COMPLETED' })
    expect((await door.rpc('SendMessage', params)).result.task.id).toBe(id)
    expect(dsh.model.requestsFor(word)[0]!.prompts).toEqual([prompt, word])
    expect((await door.send('red', { taskId: asking.id })).status.state).toBe('TASK_STATE_COMPLETED')
  })
})

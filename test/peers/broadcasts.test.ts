import { expect, test } from 'vitest'
import type { HubRelay } from '../../src/runtime/ports/peers.ts'
import { hurriedClock, openPort } from './stock.ts'

/** The port on a hub whose other node replies to each message with the next list of events. */
async function withReplies(...replies: object[][]) {
  const listeners = new Set<(event) => void>()
  const sent: string[] = []
  const hub: HubRelay = {
    async sendA2AMessage({ correlationId }) {
      sent.push(correlationId)
      for (const event of replies.shift() ?? [])
        listeners.forEach((hear) => hear({ taskId: correlationId, ...event }))
    },
    onTaskEvent(listener) {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  }
  return { sent, listeners, ...(await openPort({ nodeId: '8' }, { hub, clock: hurriedClock(30_000) })) }
}

const completed = (data: object) => ({ kind: 'completed', contextId: 'chat', data })
const chunk = (index: number, text: string) => ({
  kind: 'a2a.artifact-update',
  data: { artifact: { artifactId: 'answer', parts: [{ text }] }, chunk: index, lastChunk: index === 2 },
})

test('an answer with a missing piece is asked for again, and repeated pieces count once', async () => {
  const ending = completed({ finalResponse: 'a', truncated: true })
  const [a, b, c] = [chunk(0, 'a'), chunk(1, 'b'), chunk(2, 'c')]
  const { say, sent, listeners } = await withReplies([a, c, ending], [a, b, c, ending])
  expect(await say('hello')).toBe('abc')
  expect(sent).toEqual([sent[0], sent[0]])
  expect(listeners.size).toBe(0)
})

test('an answer says so if a published result never arrived', async () => {
  const { say } = await withReplies([completed({ finalResponse: 'see the report', artifactCount: 1 })])
  expect(await say('hello')).toMatch(/see the report[^]*A published result was lost/)
})

test("another task's events are not taken for the answer", async () => {
  const foreign = { ...completed({ finalResponse: 'theirs' }), taskId: 'another' }
  const { say } = await withReplies([foreign, completed({ finalResponse: 'ours' })])
  expect(await say('hello')).toBe('ours')
})

test('a node that cannot take work yet is tried again, and any other refusal is shown', async () => {
  const refused = (refusal: string, message: string) => [{ kind: 'failed', message, data: { refusal } }]
  const { say } = await withReplies(
    refused('unavailable', 'starting'),
    refused('invalid', 'unknown contextId'),
  )
  await expect(say('hello')).rejects.toThrow('No answer from peer: unknown contextId')
})

test('a node that never acknowledges is not sent the message twice, since it might run it twice', async () => {
  const { say, sent } = await withReplies()
  await expect(say('hello')).rejects.toThrow('has not acknowledged it')
  expect(sent).toHaveLength(1)
})

import { describe, expect, onTestFinished, test } from 'vitest'
import { signalRLink } from '../../../src/doors/hub/signalr-link.ts'
import { registration } from '../../../src/doors/hub/wire.ts'
import { marker } from '../../support/model.ts'
import type { Cluster } from '../support/cluster.ts'
import { KEYS } from '../support/hubs.ts'
import { ask } from './dispatches.ts'

export function envelopes(c: Cluster) {
  const exchange = (text: string, fields?: object) => c.next(() => c.send(text, fields))

  describe("another node's A2A message", () => {
    test('comes through sendA2AMessage, with its text parts as one prompt', async () => {
      const { promise, resolve, reject } = Promise.withResolvers<void>()
      const peer = signalRLink(c.hub.url, KEYS[8]).connect({ opened: resolve, lost: reject, pushed() {} })
      onTestFinished(() => peer.close())
      await promise
      await peer.invoke(registration('8', 'test'))
      const message = { messageId: marker(), role: 'ROLE_USER', parts: [{ text: ' hel' }, { text: 'lo ' }] }
      await peer.invoke({ method: 'sendA2AMessage', argument: { toNodeId: '7', message } })

      expect((await c.ended(message.messageId)).data.finalResponse).toBe('echo: hello')
      expect((await c.reached(message.messageId, 'started')).data.source).toBe('a2a')
    })

    test('names its task by its correlationId unless that is taken, and every event echoes it', async () => {
      const correlationId = marker()
      const first = await exchange('first', { correlationId })
      const second = await exchange('second', { correlationId })
      expect(first.taskId).toBe(correlationId)
      expect(second.taskId).not.toBe(correlationId)
      for (const { data } of c.events(second.taskId)) expect(data.correlationId).toBe(correlationId)
    })

    test('that names a session must name that of its conversation', async () => {
      const { contextId } = await exchange('first', { metadata: { sessionId: 'mine' } })
      const naming = (sessionId: string) => exchange('next', { contextId, metadata: { sessionId } })
      expect((await naming('mine')).kind).toBe('completed')
      expect((await naming('theirs')).message).toMatch(/^DshSessionMismatch: /)
    })

    test('runs once for each sender and messageId, and is refused with other content', async () => {
      const [messageId, word] = [marker(), marker()]
      const end = await exchange(word, { messageId })
      expect(await exchange(word, { messageId })).toEqual(end)
      expect(c.model.requestsFor(word)).toHaveLength(1)
      expect(await exchange('other', { messageId })).toMatchObject({
        taskId: '(unresolved)',
        data: { refusal: 'messageIdReused' },
      })
      expect((await exchange(word, { messageId, fromNodeId: '9' })).taskId).not.toBe(end.taskId)
    })

    test("reaches only its sender's conversations, though the coordinator reaches them all", async () => {
      const word = marker()
      const { taskId, contextId } = await exchange(word)
      expect((await exchange('recall', { contextId, fromNodeId: '9' })).message).toBe('unknown contextId')
      expect(await exchange('recall', { taskId, fromNodeId: '9' })).toMatchObject({
        taskId: '(unresolved)',
        message: 'task not found',
      })
      expect((await c.run('recall', { contextId })).data.finalResponse).toBe(word)
      expect((await exchange('recall', { contextId })).data.finalResponse).toBe(word)
      expect((await exchange('recall', { taskId })).data.finalResponse).toBe(word)
    })

    test("cannot name a task that is not here, and makes no other node's task seem to fail", async () => {
      const taskId = marker()
      expect(await exchange('hello', { taskId })).toMatchObject({
        taskId: '(unresolved)',
        kind: 'failed',
        message: 'task not found',
        data: { refusedTaskId: taskId },
      })
    })

    test('answers a question, and the rest of the task echoes the correlationId of the answer', async () => {
      const taskId = marker()
      await c.send(ask(), { correlationId: taskId })
      await c.reached(taskId, 'INPUT_REQUIRED')
      expect(await exchange('blue', { taskId, correlationId: 'reply' })).toMatchObject({
        taskId,
        data: { correlationId: 'reply', finalResponse: expect.stringContaining('blue') },
      })
    })

    test('is ignored if it is addressed to another node', async () => {
      const word = marker()
      const message = { messageId: word, role: 'ROLE_USER', parts: [{ text: word }] }
      await c.hub.push('7', 'a2aMessageReceived', { fromNodeId: '8', toNodeId: '9', message })
      await c.run('a later push')
      expect(c.events(word)).toEqual([])
    })
  })
}

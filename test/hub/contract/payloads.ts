import { randomUUID } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { marker } from '../../support/model.ts'
import { until } from '../../support/wait.ts'
import type { Cluster } from '../support/cluster.ts'

export function payloads(c: Cluster) {
  const replies = (id: string) => c.argumentsOf('reportPayload').filter((reply) => reply.correlationId === id)
  const statusOf = (reply: any) => reply.payload.a2a.status
  const endings = (id: string) =>
    replies(id).filter((reply) => /COMPLETED|FAILED/.test(statusOf(reply).state))

  async function exchange(text: string, { id = randomUUID(), ...message }: Record<string, any> = {}) {
    const seen = endings(id).length
    const a2a = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...message }
    const payload = { workspace: null, sessionId: null, a2a }
    await c.hub.push('7', 'payloadDispatched', { id, toNodeId: '7', payloadType: 'dsh.a2a.message', payload })
    return until(() => endings(id)[seen])
  }

  describe('a dispatched payload', () => {
    test('is answered in its own format alone', async () => {
      const end = await exchange('hello')
      expect(end).toMatchObject({ toNodeId: 'server', payloadType: 'dsh.a2a.task-status-update' })
      expect(statusOf(end).message).toMatchObject({ role: 'ROLE_AGENT', parts: [{ text: 'echo: hello' }] })
      expect(replies(end.correlationId).map((reply) => statusOf(reply).state)).toEqual(
        ['SUBMITTED', 'WORKING', 'COMPLETED'].map((state) => `TASK_STATE_${state}`),
      )
      expect(c.events(end.payload.a2a.taskId)).toEqual([])
    })

    test('adopts an unknown contextId, and recalls it', async () => {
      const [contextId, word] = [randomUUID(), marker()]
      expect((await exchange(word, { contextId })).payload.a2a.contextId).toBe(contextId)
      expect(statusOf(await exchange('recall', { contextId })).message.parts).toEqual([{ text: word }])
    })

    test('gets the identical last envelope when it is repeated', async () => {
      const [id, word] = [randomUUID(), marker()]
      expect(await exchange(word, { id })).toEqual(await exchange(word, { id }))
      expect(c.model.requestsFor(word)).toHaveLength(1)
    })

    test('is refused with every id that the hub needs', async () => {
      const { taskId, contextId, status } = (await exchange('')).payload.a2a
      expect(status).toMatchObject({
        state: 'TASK_STATE_FAILED',
        message: { parts: [{ text: 'empty prompt' }] },
      })
      for (const id of [taskId, contextId, status.message.messageId]) expect(id).toBeTruthy()
    })

    test('has an oversized answer marked as cut', async () => {
      const prompt = marker()
      c.model.on(prompt, '界'.repeat(40_000))
      const { parts, metadata } = statusOf(await exchange(prompt)).message
      expect(parts[0].text).toMatch(/^界{10000,}\n\[truncated\]$/)
      expect(metadata).toEqual({ truncated: true })
    })
  })
}

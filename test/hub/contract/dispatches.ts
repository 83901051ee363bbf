import { describe, expect, test } from 'vitest'
import { call, marker } from '../../support/model.ts'
import { until } from '../../support/wait.ts'
import { isEnding, label, type Cluster } from '../support/cluster.ts'

export const ask = () =>
  `${call('ask_user_question', { questions: [{ id: 'colour', question: 'Which colour?' }] })} ${marker()}`

export function dispatches(c: Cluster) {
  describe('a dispatch', () => {
    test('finds the node registered in the words of older and newer hubs, and beating', async () => {
      expect(c.registrations()[0]).toMatchObject({
        nodeId: '7',
        nodeType: 'dsh',
        link: { protocol: 'dsh', version: expect.stringMatching(/^\d+\.\d+\.\d+/) },
      })
      await until(() => c.argumentsOf('heartbeat').length > 1)
    })

    test("is reported in dsh-node-agent's order, with the fields of each of its versions", async () => {
      const end = await c.run('hello')
      const events = c.events(end.taskId)
      expect(events.map(label).join(' ')).toMatch(
        /^SUBMITTED started WORKING (progress )+COMPLETED completed$/,
      )
      expect(events[1]).toMatchObject({
        message: 'node accepted the task',
        data: { source: 'taskDispatched', state: 'submitted', sessionId: expect.any(String) },
      })
      expect(end.data).toMatchObject({ finalResponse: 'echo: hello', finishReason: 'completed' })
      expect(new Set(events.map(({ contextId }) => contextId))).toEqual(new Set([end.contextId]))
      expect(new Set(events.map(({ data }) => data.eventId)).size).toBe(events.length)
    })

    test("runs on an agent with the preset's tools", async () => {
      const prompt = marker()
      await c.run(prompt)
      expect(c.model.requestsFor(prompt)[0]!.tools).toEqual(expect.arrayContaining(['bash', 'read', 'write']))
    })

    test('recalls its conversation, and no other', async () => {
      const word = marker()
      const { contextId } = await c.run(word)
      expect((await c.run('recall', { contextId })).data.finalResponse).toBe(word)
      expect((await c.run('recall')).data.finalResponse).toBe('nothing')
    })

    test('runs after those that came before it in its conversation', async () => {
      const { contextId } = await c.run('open')
      const words = [marker(), marker(), marker(), marker()]
      const ids = await Promise.all(words.map((word) => c.dispatch(word, { contextId })))
      await Promise.all(ids.map(c.ended))
      expect(c.model.requestsFor(words[3]!)[0]!.prompts).toEqual(['open', ...words])
    })

    test('waits for a slot: 50 at once all complete, never more than 4 side by side', async () => {
      const tag = marker()
      const gate = Promise.withResolvers<void>()
      let [running, most] = [0, 0]
      c.model.on(tag, async () => {
        most = Math.max(most, ++running)
        await gate.promise
        running--
        return 'done'
      })
      const ids = await Promise.all(Array.from({ length: 50 }, (_, index) => c.dispatch(`${tag} ${index}`)))
      await Promise.all([...ids.map((id) => c.reached(id, 'started')), until(() => running === 4)])
      gate.resolve()
      const ends = await Promise.all(ids.map(c.ended))
      expect(ends.map(({ kind }) => kind)).toEqual(Array(50).fill('completed'))
      expect(most).toBe(4)
    })

    test('runs once however often it is delivered, and a late repeat gets the same result', async () => {
      const { prompt, release, reached } = c.model.hold()
      const fields = { taskId: marker() }
      await Promise.all([c.dispatch(prompt, fields), c.dispatch(prompt, fields)])
      await reached()
      await c.dispatch(prompt, fields)
      await c.run('a later push, which proves that the repeat was read')
      release()
      const end = await c.ended(fields.taskId)
      expect(c.events(fields.taskId).filter(isEnding)).toMatchObject([{ kind: 'completed' }])

      expect(await c.next(() => c.dispatch(prompt, fields))).toEqual(end)
      expect(c.model.requestsFor(prompt)).toHaveLength(1)
    })

    test('that names a running task is refused, without that task seeming to fail', async () => {
      const { prompt, release, reached } = c.model.hold()
      const taskId = await c.dispatch(prompt)
      await reached()
      expect(await c.next(() => c.dispatch('something else', { taskId }))).toMatchObject({
        taskId: '(unresolved)',
        message: 'task is working',
        data: { refusedTaskId: taskId },
      })
      release()
      expect((await c.ended(taskId)).kind).toBe('completed')
    })

    test('that names a finished task opens a new one in its conversation', async () => {
      const word = marker()
      const first = await c.run(word)
      const second = await c.next(() => c.dispatch('recall', { taskId: first.taskId }))
      expect(second).toMatchObject({ contextId: first.contextId, data: { finalResponse: word } })
      expect(second.taskId).not.toBe(first.taskId)
      expect((await c.reached(second.taskId, 'started')).data.previousTaskId).toBe(first.taskId)
      // A coordinator that missed `started` sends it again, and must be able to tell whose ending comes.
      const repeated = await c.next(() => c.dispatch('recall', { taskId: first.taskId }))
      expect(repeated).toMatchObject({ taskId: second.taskId, data: { previousTaskId: first.taskId } })
    })

    test("answers the agent's question, which holds the tasks behind it", async () => {
      const taskId = await c.dispatch(ask())
      const { contextId, data } = await c.reached(taskId, 'INPUT_REQUIRED')
      const { parts, metadata } = data.status.message
      expect(parts).toEqual([{ text: 'Which colour?' }])

      const behind = await c.dispatch('behind', { contextId })
      const held = await until(() => c.events(behind).find((event) => event.data.status?.message))
      expect(held.data.status.message.parts[0].text).toContain(taskId)
      const stale = await c.next(() => c.dispatch('red', { taskId, metadata: { questionId: 'another' } }))
      expect(stale).toMatchObject({ taskId: '(unresolved)', data: { refusal: 'staleAnswer' } })

      expect((await c.run('green', { taskId, metadata })).data.finalResponse).toContain('green')
      expect(c.events(taskId).map(({ message }) => message)).toContain('waiting for input')
      expect((await c.ended(behind)).kind).toBe('completed')
      const late = await c.next(() => c.dispatch('blue', { taskId, metadata }))
      expect(late).toMatchObject({ taskId: '(unresolved)', message: 'task is completed' })
    })

    test("keeps metadata.sessionId as an alias, never as dsh's session id", async () => {
      const { taskId, contextId } = await c.run('open', { metadata: { sessionId: 'mine' } })
      const { sessionId } = (await c.reached(taskId, 'started')).data
      expect(sessionId).not.toBe('mine')
      const naming = (name: string) => c.run('more', { contextId, metadata: { sessionId: name } })
      expect([(await naming('mine')).kind, (await naming(sessionId)).kind]).toEqual([
        'completed',
        'completed',
      ])
      expect((await naming('theirs')).message).toMatch(/^DshSessionMismatch: /)
    })

    test.each([
      ['unknown contextId', 'hello', { contextId: 'made-up' }],
      ['empty prompt', ' \n', {}],
      ['malformed push: prompt', 'hello', { prompt: { text: 'hello' } }],
      ['malformed push: metadata.workspace', 'hello', { metadata: { workspace: 5 } }],
    ])('is refused with "%s" and nothing else, and its id stays free', async (message, prompt, fields) => {
      const { taskId } = await c.run(prompt, fields)
      expect(c.events(taskId)).toMatchObject([{ kind: 'failed', message: expect.stringContaining(message) }])
      expect((await c.next(() => c.dispatch('hello', { taskId }))).kind).toBe('completed')
    })

    test('whose ids disagree is refused', async () => {
      const [one, other] = await Promise.all([c.run('one'), c.run('other')])
      const refusal = await c.next(() =>
        c.dispatch('more', { taskId: one.taskId, contextId: other.contextId }),
      )
      expect(refusal).toMatchObject({
        taskId: '(unresolved)',
        message: 'contextId does not match the referenced task',
      })
    })

    test('that names no task is logged and harms nothing, like any other malformed push', async () => {
      const [registrations, events] = [c.registrations().length, c.events().length]
      const pushes = [null, 5, 'text', [], {}, { prompt: 'no id', taskId: 7 }]
      for (const method of [
        'taskDispatched',
        'a2aMessageReceived',
        'payloadDispatched',
        'taskEventReceived',
      ]) {
        for (const pushed of pushes) await c.hub.push('7', method, pushed)
      }
      await c.hub.push('7', 'somethingNew', {})
      await c.hub.push('7', 'taskEventReceived', { taskId: 'theirs', kind: 'started' })
      const { taskId } = await c.run('still here')
      expect(c.events().slice(events)).toEqual(c.events(taskId))
      expect(c.registrations()).toHaveLength(registrations)
      const ignored = () => c.dsh.log.filter(({ message }) => message === 'ignored a push from the hub')
      await expect.poll(ignored).toHaveLength(3 * pushes.length)
    })
  })
}

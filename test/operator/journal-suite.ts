/** What the operator reads from a journal and removes from it, whichever database holds it. */
import { describe, expect, test } from 'vitest'
import { ownerOf, TASK_STATES } from '../../machines/vocabulary.ts'
import { callerName } from '../../src/cli/output.ts'
import { removeEndedBefore } from '../../src/operator/retention.ts'
import { caller } from './support.ts'

const times = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)))

async function allPages(node, filter) {
  const ids = []
  let cursor
  do {
    const page = await node.tasks({ ...filter, cursor, limit: 17 })
    ids.push(...page.tasks.map(({ id }) => id))
    cursor = page.next
  } while (cursor)
  return ids
}

export function operatorSuite(open) {
  describe('task pages', () => {
    test('hold every match once, newest first, under each filter', async () => {
      const { node, addTask } = await open()
      const callers = [caller('alice'), caller('Alice'), caller('x","alice'), caller('节点%', 'hub')]
      // Bob has more tenants than a search will take one by one, and they all share a context id.
      const tasks = [
        ...(await times(56, (n) => addTask({ from: callers[n % 4], state: TASK_STATES[n % 7] }))),
        ...(await times(70, (n) => addTask({ from: caller('bob', 'a2a', `t${n}`), contextId: 'shared' }))),
      ].toReversed()
      const expected = (matches) => tasks.filter(matches).map(({ id }) => id)

      expect(await allPages(node, {})).toEqual(expected(() => true))
      for (const id of ['alice', 'bob', '节点%', '%']) {
        expect(await allPages(node, { caller: id })).toEqual(expected(({ from }) => from.id === id))
      }
      for (const from of [...callers, caller('bob', 'a2a', 't7')]) {
        const isSame = (task) => ownerOf(task.from) === ownerOf(from)
        expect(await allPages(node, { caller: callerName(from) })).toEqual(expected(isSame))
      }
      expect(await allPages(node, { caller: 'hub:alice' })).toEqual([])
      expect(await allPages(node, { door: 'hub', states: ['working', 'failed'] })).toEqual(
        expected(({ from, state }) => from.door === 'hub' && ['working', 'failed'].includes(state)),
      )
      for (const contextId of ['shared', tasks.at(-1).contextId]) {
        expect(await allPages(node, { contextId })).toEqual(expected((task) => task.contextId === contextId))
      }
      expect((await node.status()).tasks).toMatchObject({ submitted: 8, working: 8, completed: 78 })
    })

    test.each([caller(''), caller('a2a:x'), caller('org/repo'), caller('c/d', 'a2a', 'a/b')])(
      'find %j by the name that the list gives it',
      async (from) => {
        const { node, addTask } = await open()
        const { id } = await addTask({ from })
        await addTask({ from: caller('repo') })
        expect(await allPages(node, { caller: callerName(from) })).toEqual([id])
      },
    )

    test('can be narrowed to one agent, whatever a tenant is called, and find a caller under every agent', async () => {
      const { addTask, node } = await open()
      const added: Record<string, string[]> = { default: [], a_b: [], 'a-b': [] }
      for (const [name, ids] of Object.entries(added)) {
        for (const tenant of ['', 'a_b', 'e,', '",true,"a_b","']) {
          const from = { ...caller('alice', 'a2a', tenant), agent: name === 'default' ? undefined : name }
          ids.unshift((await addTask({ from })).id)
        }
      }
      for (const [agent, ids] of Object.entries(added)) expect(await allPages(node, { agent })).toEqual(ids)
      expect(await allPages(node, { caller: 'a2a:alice' })).toHaveLength(12)
    })

    test('keep the session that ran a task, also after a reset', async () => {
      const { node, addTask } = await open()
      const { id, key: conversationKey } = await addTask({ contextId: 'chat' })
      const { sessionId } = await node.reset({ conversationKey })
      await addTask({ contextId: 'chat' })
      const sessions = [{ sessionId }, { sessionId: 'session-chat' }]
      expect((await node.tasks({})).tasks).toMatchObject(sessions)
      expect((await node.timeline({ conversationKey })).tasks).toMatchObject(sessions)
      expect((await node.task({ taskId: id })).sessionId).toBe('session-chat')
    })

    test('show the step, the question, the error and the session', async () => {
      const { node, addTask } = await open()
      const failure = { code: 'TURN_TIMEOUT', message: 'too slow' }
      await addTask({ state: 'failed', failure, alias: 'job-7' })
      const { key } = await addTask({ state: 'input-required', contextId: 'asking' })
      await addTask({ state: 'working', facts: [{ type: 'toolCalled', name: 'bash' }] })

      expect((await node.tasks({})).tasks).toMatchObject([
        { tool: 'bash' },
        { question: { id: 'q', text: 'Which one?' }, sessionId: 'session-asking' },
        { failure, elapsedMs: 0 },
      ])
      expect((await node.timeline({ conversationKey: key })).machine.task).toBe('inputRequired')
      expect(await node.task({ taskId: 'job-7' })).toMatchObject({
        messages: [{ from: 'caller', text: 'hello' }],
      })
    })
  })

  describe('a timeline', () => {
    test('stays small however big the task, and shows the answer that stands', async () => {
      const { node, addTask } = await open()
      const piece = (text, replace = false) => ({ type: 'answerWritten', text, replace, last: false })
      const facts = [
        piece('withdrawn', true),
        ...Array(300).fill({ type: 'toolCalled', name: 'bash' }),
        piece('start ', true),
        ...Array(300).fill(piece('"replace":true ')),
      ]
      const { key } = await addTask({ text: 'x'.repeat(1_000_000), facts })

      const timeline = await node.timeline({ conversationKey: key })
      expect(JSON.stringify(timeline).length).toBeLessThan(10_000)
      expect(timeline.facts[2]).toMatchObject({ type: 'messageReceived', detail: '[1000 kB]' })
      expect(timeline.facts.slice(-2)).toMatchObject([
        { type: 'answerWritten', detail: expect.stringMatching(/^start "replace.*…$/) },
        { type: 'taskEnded', detail: 'completed' },
      ])
    })

    test("pages back to the conversation's first fact, and holds nobody else's", async () => {
      const { node, addTask } = await open()
      await addTask({ from: caller('bob'), contextId: 'long' })
      let conversationKey
      for (let n = 0; n < 25; n++) conversationKey = (await addTask({ contextId: 'long' })).key

      const latest = await node.timeline({ conversationKey })
      const earlier = await node.timeline({ conversationKey, cursor: latest.next })
      expect(earlier.next).toBeUndefined()
      expect([...earlier.facts, ...latest.facts].map(({ seq }) => seq)).toEqual(
        await times(101, (n) => n + 1),
      )
      expect(await node.conversations({ name: 'long' })).toHaveLength(2)
    })
  })

  test('retention removes old finished tasks, and keeps bindings, receipts, open tasks and unsent reports', async () => {
    const { node, journal, addTask } = await open()
    const unsent = await times(110, (n) => addTask({ at: 1000 + n, delivery: { done: false } }))
    const old = await times(130, (n) =>
      addTask({ at: 2000, state: n < 110 ? 'completed' : 'failed', delivery: { done: true } }),
    )
    const waiting = await addTask({ at: 1000, state: 'input-required' })
    const recent = await addTask({ at: 5000 })

    // Two at once, as on two replicas.
    const [first, second] = await times(2, () => removeEndedBefore(journal, 5000))

    expect(first + second).toBe(130)
    expect(new Set(await allPages(node, {}))).toEqual(
      new Set([...unsent, waiting, recent].map(({ id }) => id)),
    )
    expect((await node.status()).tasks).toMatchObject({ completed: 111, failed: 0, 'input-required': 1 })
    expect((await journal.tasks.list({ owner: ownerOf(caller('alice')), limit: 1 })).total).toBe(112)
    const [{ id, key }] = old
    expect(await journal.tasks.facts(id, 0, 10)).toEqual([])
    expect(await journal.deliveries.ofTask('hub', id)).toEqual([])
    expect(await journal.conversations.receipt(id)).toMatchObject({ taskId: id })
    expect(await journal.conversations.load(key)).toMatchObject({
      binding: { cwd: '/work' },
      historyLength: 0,
    })
  })
}

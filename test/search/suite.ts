/** Searching the stored tasks, whichever database holds them. */
import { describe, expect, test } from 'vitest'
import { TASK_STATES } from '../../machines/vocabulary.ts'
import { callerName } from '../../src/cli/output.ts'
import { removeEndedBefore } from '../../src/operator/retention.ts'
import { accepted, ended, writerOf } from '../journal/contract-support.ts'
import { caller } from '../operator/support.ts'

export const answer = (text: string, replace = true) => ({
  type: 'answerWritten',
  text,
  replace,
  last: false,
})

/** The ids on all pages, once the index is complete. */
export async function found(node, search: string, filter = {}, limit = 200): Promise<string[]> {
  while ((await node.tasks({ search })).isIndexing);
  const ids = []
  let cursor
  do {
    const page = await node.tasks({ search, ...filter, cursor, limit })
    ids.push(...page.tasks.map(({ id }) => id))
    cursor = page.next
  } while (cursor)
  return ids
}

export function searchSuite(open) {
  describe('a search', () => {
    test('finds the tasks that have all its words, in the prompt or the answer', async () => {
      const { node, addTask } = await open()
      const chunks = [answer('a discarded draft'), answer('Rolled ba'), answer('ck the Café release', false)]
      const first = await addTask({ text: 'Deploy billing-v2 to staging.', facts: chunks })
      const second = await addTask({ text: `${'filler '.repeat(9000)} deploy 🚀 everything` })

      expect(await found(node, 'DEPLOY')).toEqual([second.id, first.id])
      for (const search of ['staging deploy', 'billing-v2', 'rolled back', 'cafe staging', 'ｓｔａｇｉｎｇ'])
        expect(await found(node, search), search).toEqual([first.id])
      for (const search of ['everything', '🚀']) expect(await found(node, search)).toEqual([second.id])
      for (const search of ['staging everything', 'stag', 'draft'])
        expect(await found(node, search)).toEqual([])
    })

    test('finds Chinese words of any length', async () => {
      const { node, addTask } = await open()
      const { id } = await addTask({
        text: '请把数据库迁移到PostgreSQL集群。',
        facts: [answer('已完成，猫')],
      })
      await addTask({ text: '据说仓库里的数字' })

      for (const search of [
        '猫',
        '迁',
        '迁移',
        '数据',
        '数据库',
        '数据库迁移',
        'postgresql',
        '到postgresql',
        '集群 完成',
      ])
        expect(await found(node, search), search).toEqual([id])
      for (const search of ['狗', '移迁', '成猫']) expect(await found(node, search), search).toEqual([])
    })

    test('finds a word beside a symbol, and an emoji or a flag by itself', async () => {
      const { node, addTask } = await open()
      const { id } = await addTask({ text: 'Acme™ ships to 🇨🇳🇩🇪 👍🏽, “don’t” wait ❤️ １２３' })

      for (const search of ['acme', 'Acme™', '🇨🇳', '🇩🇪', '👍', '❤', `"don't"`, '123'])
        expect(await found(node, search), search).toEqual([id])
      for (const search of ['🇨🇦', '🇳🇩', '👎🏽']) expect(await found(node, search), search).toEqual([])
    })

    test('is not stopped by a text that grows when it is normalized, or by a pile of marks', async () => {
      const { node, addTask } = await open()
      const grows = await addTask({ text: `odd ${'㌖'.repeat(1_000_000)}` })
      const pile = await addTask({ text: `a${'\u0316\u0591\u0e38'.repeat(330_000)} odd` })

      expect(await found(node, 'odd')).toEqual([pile.id, grows.id])
      expect(await found(node, 'キロメートル')).toEqual([grows.id])
    })

    test('takes query syntax as text', async () => {
      const { node, addTask } = await open()
      const { id } = await addTask({ text: 'cats AND dogs, NOT near' })
      await addTask({ text: 'cats dogs' })

      for (const search of [
        'cats NOT dogs',
        'NEAR(cats dogs)',
        '"and',
        "and' --",
        '!near & cats:*',
        'near\0',
      ])
        expect(await found(node, search), search).toEqual([id])
      for (const search of ['cats OR mice', '*', '%', '____', '"', '\\', 'cat*', '\ud800', 'state completed'])
        expect(await found(node, search), search).toEqual([])
      await expect(node.tasks({ search: ' ' })).rejects.toThrow('search: must not be empty')
      await expect(node.tasks({ search: 'a'.repeat(521) })).rejects.toThrow('at most 520 characters')
    })

    test("finds a task by its id, the hub's id, or the start of either", async () => {
      const { node, addTask } = await open()
      const from = caller('coordinator', 'hub')
      const byHub = await addTask({ from, alias: 'job-4711', state: 'failed' })
      const short = await addTask({ from, alias: 'j7' })
      const mention = await addTask({ text: 'what became of job-4711?' })

      expect(await found(node, ` ${byHub.id} `)).toEqual([byHub.id])
      expect(await found(node, byHub.id.slice(0, 12))).toEqual([byHub.id])
      expect(await found(node, byHub.id.slice(0, 4), {}, 2)).toEqual([mention.id, short.id, byHub.id])
      expect(await found(node, 'job-47')).toEqual([byHub.id])
      expect(await found(node, 'job-4711', {}, 1)).toEqual([mention.id, byHub.id])
      expect(await found(node, 'job-4711', { states: ['completed'] })).toEqual([mention.id])
      expect(await found(node, 'job-4711', { door: 'a2a' })).toEqual([mention.id])
      expect(await found(node, 'j7')).toEqual([short.id])
      expect(await found(node, 'j')).toEqual([])
    })

    test('finds a caller as either list displays it', async () => {
      const { node, addTask } = await open()
      const callers = [caller('alice'), caller('alice', 'hub'), caller('alice-2'), caller('')]
      callers.push({ ...caller('bob', 'a2a', 'acme'), agent: 'reviewer' })
      const ids = []
      for (const from of callers) ids.push((await addTask({ from })).id)

      for (const [index, from] of callers.entries())
        expect(await found(node, callerName(from))).toEqual([ids[index]])
      expect(await found(node, 'Hub · alice')).toEqual([ids[1]])
      expect(await found(node, 'A2A · bob · acme → reviewer')).toEqual([ids[4]])
      expect(await found(node, 'alice hello')).toEqual(ids.slice(0, 3).toReversed())
    })

    test('lists what each filter lists by itself, a page at a time', async () => {
      const { node, addTask } = await open()
      const callers = [
        caller('alice'),
        caller('', 'a2a', 'a/b'),
        { ...caller('节点%', 'hub'), agent: 'coder' },
      ]
      for (let n = 0; n < 42; n++) await addTask({ from: callers[n % 3], state: TASK_STATES[n % 7] })
      await addTask({ contextId: 'Ticket 1' })
      const filters = [
        {},
        { states: ['failed', 'working'] },
        { states: ['submitted'], door: 'hub' },
        { contextId: 'Ticket 1' },
        ...['default', 'coder'].map((agent) => ({ agent })),
        ...['alice', 'a2a:anonymous', 'a2a:a/b/anonymous', 'hub:节点%'].map((name) => ({ caller: name })),
      ]

      for (const filter of filters) {
        const listed = (await node.tasks(filter)).tasks.map(({ id }) => id)
        expect(listed).not.toEqual([])
        expect((await found(node, 'hello', filter, 5)).toSorted(), JSON.stringify(filter)).toEqual(
          listed.toSorted(),
        )
      }
    })

    test('follows a task from its acceptance to its removal', async () => {
      const { node, journal } = await open()
      const write = writerOf(journal, 'key')
      const now = async (search: string) => (await node.tasks({ search })).tasks.map(({ state }) => state)
      const request = { kind: 'question', id: 'q', questions: [{ id: 'a', question: 'Which region?' }] }
      const parts = [{ data: { region: 'north\nwest' } }, { raw: '', filename: 'plan.pdf' }]

      await write(accepted('task', { text: 'migrate' }))
      expect(await now('migrate')).toEqual(['submitted'])
      await write([answer('my proposal'), { type: 'inputRequested', request, workedMs: 0 }].map(ofTask))
      expect(await now('which proposal')).toEqual(['input-required'])
      const reply = { type: 'messageReceived', message: { messageId: 'reply', parts } }
      await write([reply, answer('finished'), ended('task')].map(ofTask))
      expect(await now('migrate proposal west pdf finished')).toEqual(['completed'])

      await write([...accepted('unseen', { text: 'migrate' }), ended('unseen')])
      await removeEndedBefore(journal, Number.MAX_SAFE_INTEGER)
      expect(await now('migrate')).toEqual([])
      expect(await journal.search.indexBatch()).toBe(false)
    })

    test('takes tasks with large files one batch each, though they have little text', async () => {
      const { node, journal } = await open()
      const parts = [{ raw: 'A'.repeat(3_000_000), filename: 'scan.pdf' }]
      for (const taskId of ['one', 'two', 'three']) {
        const message = { type: 'messageReceived', taskId, message: { messageId: 'file', parts } }
        await writerOf(journal, taskId)([...accepted(taskId), message, ended(taskId)])
      }

      const { indexBatch } = journal.search
      expect([await indexBatch(), await indexBatch(), await indexBatch()]).toEqual([true, true, false])
      expect(await found(node, 'scan')).toHaveLength(3)
    })
  })
}

const ofTask = (fact: object): any => ({ ...fact, taskId: 'task' })

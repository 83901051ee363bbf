/** Every format that was ever written has a stored journal, which this version must open whole. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { describe, expect, test } from 'vitest'
import { totalTokens } from '../../machines/usage.ts'
import { FORMAT } from '../../src/journal/migrations.ts'
import { openJournal } from '../../src/journal/open.ts'
import { JOURNAL_FILE } from '../../src/journal/sqlite/database.ts'
import { systemClock } from '../../src/common/clock.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { SETTINGS } from '../races/simulation/world.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { contentsOf } from './fixture.ts'

const newHome = () => ({ dataDirectory: temporaryDirectory(), dshHome: temporaryDirectory() })

async function tablesIn(home: ReturnType<typeof newHome>) {
  await (await openJournal(home)).close()
  using database = new DatabaseSync(join(home.dataDirectory, JOURNAL_FILE))
  return database.prepare('select sql from sqlite_schema order by name').all()
}

describe.each(Array.from({ length: FORMAT }, (_, index) => index + 1))('a journal of format %i', (format) => {
  const read = (extension: string) =>
    readFileSync(new URL(`fixtures/format-${format}.${extension}`, import.meta.url), 'utf8')
  const { keys, contents } = JSON.parse(read('json'))

  function restore() {
    const home = newHome()
    using database = new DatabaseSync(join(home.dataDirectory, JOURNAL_FILE))
    database.exec(`begin; ${read('sql')} commit`)
    return home
  }

  test('gets the tables of a new journal', async () => {
    const advice = 'a change to the tables needs a new migration, and "npm run fixture"'
    expect(await tablesIn(restore()), advice).toEqual(await tablesIn(newHome()))
  })

  test('reads as it did when it was written', async () => {
    const journal = await openJournal(restore())
    cleanUp(() => journal.close())
    expect(await contentsOf(journal, keys)).toMatchObject(contents)
  })

  test('has daily totals that add up to its tasks', async () => {
    const journal = await openJournal(restore())
    cleanUp(() => journal.close())
    const days = await journal.usage.between(0, 100_000)
    const sum = (values: number[]) => values.reduce((total, value) => total + value, 0)
    expect(sum(days.map(({ tasks }) => tasks))).toBe(contents.tasks.length)
    expect(sum(days.map(totalTokens))).toBe(sum(contents.tasks.map(({ usage }: any) => totalTokens(usage))))
  })

  test('recovers its open tasks in their own sessions, and still knows its messages and conversations', async () => {
    const runs: string[][] = []
    const agents: any = {
      open: async ({ binding }: any) => ({
        async run(prompt: any) {
          runs.push([prompt.takeMessage().messageId, binding.sessionId])
          return { kind: 'completed', answer: 'done' }
        },
        flush: async () => 9,
        dispose: async () => {},
      }),
    }
    const home = restore()
    const stored = (name: string) => contents.tasks.find(({ id }: any) => id === keys.tasks[name])
    const sessionOf = (name: string) =>
      contents.conversations.find(({ key }: any) => key === stored(name).conversationKey).binding.sessionId
    const runtime = new Runtime({
      settings: SETTINGS,
      openJournal: () => openJournal(home),
      agents,
      clock: { ...systemClock, now: () => stored('b1').statusAt },
      log: { debug() {}, info() {}, warn() {}, error() {} },
      secrets: new Secrets(),
    })
    cleanUp(() => runtime.stop())
    await runtime.start()
    const { caller, history } = stored('a1')
    const message = (messageId: string) => ({ messageId, parts: [{ text: messageId }] })

    // Format 1 did not record what continuing a turn needs.
    const continues = format > 1
    expect(await runtime.settled(stored('c2'))).toMatchObject(
      continues ? { state: 'completed' } : { failure: { message: 'node restarted' } },
    )
    await runtime.settled(stored('c3'))
    await runtime.answer({ caller, task: stored('b1'), message: message('answer') })
    await runtime.settled(stored('b2'))
    const repeat = await runtime.submit({ caller, contextId: 'a', message: history[0].message })
    await runtime.settled((await runtime.submit({ caller, contextId: 'a', message: message('new') })).task)

    expect(repeat).toMatchObject({ repeated: true, task: { id: keys.tasks.a1 } })
    expect(runs).toEqual([
      ...(continues ? [['c2', sessionOf('c2')]] : []),
      ['c3', sessionOf('c3')],
      ['answer', sessionOf('b1')],
      ['b2', sessionOf('b1')],
      ['new', sessionOf('a1')],
    ])
  })
})

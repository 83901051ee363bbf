import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { UNKNOWN_BINDING } from '../../machines/vocabulary.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { openStore } from './support.ts'

const BINDING = { sessionId: 'old-session', cwd: '/srv/项目', presetId: null }
const keyOf = (n) => n.toString(16).padStart(64, '0')
const fileFor = (key, changes = {}) => JSON.stringify({ version: 1, key, ...BINDING, ...changes }, null, 2)

async function prepare() {
  const { node, journal, addTask } = await openStore()
  const directory = temporaryDirectory()
  return {
    addTask,
    write: (key, contents = fileFor(key)) => writeFileSync(join(directory, `${key}.json`), contents),
    run: () => node.importBindings({ directory }),
    bindingOf: async (key) => (await journal.conversations.load(key))?.binding,
  }
}

test('importing twice changes nothing, and no binding is overwritten', async () => {
  const { write, run, bindingOf, addTask } = await prepare()
  const { key } = await addTask({ contextId: 'ours' })
  for (let n = 0; n < 120; n++) write(keyOf(n))
  write(key)
  write('notes')

  const others = { kept: [expect.stringContaining(key)], ignored: ['notes.json'], damaged: [] }
  expect(await run()).toEqual({ imported: 120, unchanged: 0, ...others })
  expect(await run()).toEqual({ imported: 0, unchanged: 120, ...others })
  expect(await bindingOf(keyOf(119))).toEqual(BINDING)
  expect(await bindingOf(key)).toMatchObject({ sessionId: 'session-ours' })
})

test('a file that Windows has saved again gives the same binding', async () => {
  const { write, run, bindingOf } = await prepare()
  write(keyOf(1), `\uFEFF${fileFor(keyOf(1), { note: 'moved' }).replaceAll('\n', '\r\n')}\r\n`)
  await run()
  expect(await bindingOf(keyOf(1))).toEqual(BINDING)
})

test('a damaged file is named with its cause, blocks its key, and can be mended', async () => {
  const { write, run, bindingOf } = await prepare()
  const damages = [
    [() => '', /JSON/],
    [(key) => fileFor(key).slice(0, 90), /JSON/],
    [(key) => fileFor(key, { version: 2 }), /^version/],
    [(key) => fileFor(key, { sessionId: '' }), /^sessionId/],
    [(key) => fileFor(key, { cwd: 'relative' }), /^cwd: must be an absolute path/],
    [() => fileFor(keyOf(99)), /key differs/],
  ] as const
  damages.forEach(([contents], n) => write(keyOf(n), contents(keyOf(n))))

  const { damaged } = await run()
  for (const [n, [, cause]] of damages.entries()) {
    expect(damaged).toContainEqual({
      file: expect.stringContaining(keyOf(n)),
      problem: expect.stringMatching(cause),
    })
    expect(await bindingOf(keyOf(n))).toEqual(UNKNOWN_BINDING)
  }
  expect(await bindingOf(keyOf(99))).toBeUndefined()

  write(keyOf(0))
  expect(await run()).toMatchObject({ imported: 1 })
  expect(await bindingOf(keyOf(0))).toEqual(BINDING)
})

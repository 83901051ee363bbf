import { hash } from 'node:crypto'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { cliJson } from '../cli/support.ts'
import { answerOf, statusTextOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { sessionFiles } from '../support/sessions.ts'
import { openStore } from './support.ts'

const TOKENS = { alice: 'alice-token-0123456789abcdef', guest: 'guest-token-0123456789abcdef' }
const clients = [
  { id: 'alice', token: TOKENS.alice, access: 'full' },
  { id: 'guest', token: TOKENS.guest },
]
const secret = marker()
const keyOf = (id, contextId) => hash('sha256', JSON.stringify(['', true, id, contextId]))

let dsh
let binding

function writeBinding(directory, id, contextId, changes = {}) {
  const key = keyOf(id, contextId)
  mkdirSync(directory, { recursive: true })
  writeFileSync(join(directory, `${key}.json`), JSON.stringify({ version: 1, key, ...binding, ...changes }))
}

const recall = async (id, contextId) =>
  (await dsh.client({ token: TOKENS[id] })).send('recall', { contextId })

/** A dsh home with a real session in it, and a journal that knows nothing of that session. */
beforeAll(async () => {
  dsh = await startDsh({ ui: false, config: { auth: { clients } } })
  await (await dsh.client({ token: TOKENS.alice })).send(secret, { contextId: 'old' })
  ;({ binding } = await cliJson(dsh, 'history', 'old'))
  await dsh.kill()
  for (const name of ['a2a-node', 'a2a-node.journal-id']) rmSync(join(dsh.home, name), { recursive: true })

  const store = await openStore({ home: dsh.home })
  await store.addTask({ at: Date.now() - 3 * 86_400_000, contextId: 'expired' })
  await store.addTask({ at: Date.now() - 86_400_000, contextId: 'recent' })
  await store.close()

  const defaultDirectory = join(dsh.workspace, '.a2a-contexts')
  writeBinding(defaultDirectory, 'alice', 'old')
  writeBinding(defaultDirectory, 'guest', 'shared')
  writeBinding(defaultDirectory, 'guest', 'damaged', { version: null })
  writeBinding(dsh.dataDirectory, 'alice', 'gone', { sessionId: 'never-stored' })
  writeBinding(dsh.dataDirectory, 'alice', 'around-home', { cwd: dsh.root })
  await dsh.start({ config: { auth: { clients }, store: { retentionDays: 2 } } })
})

test('a binding that lies in the default directory at the start keeps its conversation', async () => {
  expect(answerOf(await recall('alice', 'old'))).toBe(secret)
})

test('an imported session that is missing is not created anew', async () => {
  const task = await recall('alice', 'gone')
  expect(statusTextOf(task)).toContain('A2A_HISTORY_UNAVAILABLE')
  const logged = {
    message: 'a task ended as failed',
    fields: expect.objectContaining({ taskId: task.id, code: 'A2A_HISTORY_UNAVAILABLE' }),
  }
  await expect.poll(() => dsh.log).toContainEqual(expect.objectContaining(logged))
  expect(sessionFiles(dsh).join()).not.toContain('never-stored')
})

test('a workspace caller gets no shared directory from a binding', async () => {
  expect(statusTextOf(await recall('guest', 'shared'))).toContain("not the caller's own")
})

test("a damaged file is named and fails its conversation, until a reset moves that to the caller's directory", async () => {
  expect(dsh.output).toContain(`${keyOf('guest', 'damaged')}.json`)
  expect(statusTextOf(await recall('guest', 'damaged'))).toContain('A2A_HISTORY_UNAVAILABLE')

  expect((await cliJson(dsh, 'reset', 'damaged', '--yes')).binding.cwd).toContain('-workspaces/guest-')
  expect(answerOf(await recall('guest', 'damaged'))).toBe('nothing')
})

test('doctor names the imported conversations that cannot go on', async () => {
  const { findings } = await cliJson(dsh, 'doctor')
  const details = findings.filter(({ verdict }) => verdict === 'problem').map(({ detail }) => detail)
  expect(details).toContainEqual(expect.stringContaining('its session is missing'))
  expect(details).toContainEqual(expect.stringContaining(`${keyOf('alice', 'around-home')}: it runs in`))
})

test('retention, once set, starts with the node', async () => {
  await expect
    .poll(() => dsh.log.find(({ message }) => message === 'removed old tasks')?.fields.removed)
    .toBe(1)
})

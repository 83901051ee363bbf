/** A single node's conversations under another home, or without their directories. */
import { cpSync, globSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { prepareDsh, startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { commit, patchesOf } from './origin.ts'

const auth = { clients: [client('ci'), client('admin', { access: 'full' })] }
const [said, written, sent, made] = [marker(), marker(), marker(), marker()]
const read = (file_path: string) => call('read', { file_path })
const write = (file_path: string) => call('write', { file_path, content: '' })
const shell = (command: string) => call('bash', { command, description: 'Run' })
const UNAVAILABLE = /^WORKSPACE_UNAVAILABLE/

let config: object
let original: Dsh
let backup: string
let upload: string

async function send(dsh: Dsh, id: string, contextId: string, text: string, fields?: object) {
  return (await dsh.client({ token: tokenOf(id) })).send(text, { contextId, ...fields })
}

beforeAll(async () => {
  const url = temporaryDirectory()
  commit(url, 'main', { 'a.txt': 'a' })
  config = { auth, repositories: [{ name: 'app', url }] }
  original = await startDsh({ config })
  const metadata = { repository: { name: 'app' } }
  await send(original, 'ci', 'checkout', write('before.txt'), { metadata })
  await send(original, 'ci', 'work', call('write', { file_path: 'notes.txt', content: written }))
  await send(original, 'ci', 'talk', said)
  const parts = [{ raw: btoa(sent), filename: 'sent.txt' }]
  upload = /a2a-inbox\S+txt/.exec(answerOf(await send(original, 'ci', 'upload', '', { parts })))![0]
  await send(original, 'admin', 'shell', shell(`echo ${made} > made.txt`))
  backup = join(original.root, 'backup')
  expect((await cli(original, ['backup', backup])).code).toBe(0)
  await original.stop()
  // As on another machine, nothing is left under the old paths.
  renameSync(original.workspace, join(original.root, 'kept-workspace'))
  renameSync(`${original.home}-workspaces`, join(original.root, 'kept-callers'))
})

async function restore({ hasSamples }: { hasSamples: boolean }) {
  const dsh = await prepareDsh({ config })
  expect(await cli(dsh, ['restore', backup])).toMatchObject({ code: 0 })
  using journal = new DatabaseSync(join(dsh.dataDirectory, 'journal.sqlite'))
  if (!hasSamples) journal.exec('delete from workspace_files')
  return dsh
}

test.each([
  { hasSamples: true, bindings: "today's" },
  { hasSamples: false, bindings: 'format 1' },
])('with $bindings records, a restored conversation waits for its files', async (options) => {
  const dsh = await restore(options)
  await dsh.start()

  expect(answerOf(await send(dsh, 'ci', 'talk', 'recall'))).toBe(said)
  expect(statusTextOf(await send(dsh, 'ci', 'work', read('notes.txt')))).toMatch(UNAVAILABLE)
  expect(statusTextOf(await send(dsh, 'ci', 'upload', read(upload)))).toMatch(UNAVAILABLE)
  expect(statusTextOf(await send(dsh, 'admin', 'shell', shell('cat made.txt')))).toMatch(UNAVAILABLE)
  expect(statusTextOf(await send(dsh, 'ci', 'checkout', write('after.txt')))).toMatch(UNAVAILABLE)

  cpSync(join(original.root, 'kept-callers'), `${dsh.home}-workspaces`, { recursive: true })
  cpSync(join(original.root, 'kept-workspace'), dsh.workspace, { recursive: true })
  expect(answerOf(await send(dsh, 'ci', 'work', read('notes.txt')))).toContain(written)
  expect(answerOf(await send(dsh, 'ci', 'upload', read(upload)))).toContain(sent)
  expect(answerOf(await send(dsh, 'admin', 'shell', shell('cat made.txt')))).toContain(made)
  const [patch] = patchesOf(await send(dsh, 'ci', 'checkout', write('after.txt')))
  expect(String(patch).match(/(?<=^diff --git a\/)\S+/gm)).toEqual(['after.txt', 'before.txt'])

  // A crash in the middle of moving a session leaves only the new log, under the name of a draft.
  await dsh.stop()
  for (const log of globSync(join(dsh.home, 'sessions/*/*/*.zstd'))) renameSync(log, `${log}.moving`)
  await dsh.start()
  expect(answerOf(await send(dsh, 'ci', 'work', 'recall'))).toBe(written)
  expect(answerOf(await send(dsh, 'ci', 'talk', 'recall'))).toBe(said)
})

test('a directory that is deleted is never replaced in silence, but files that an agent deletes are not missed', async () => {
  const dsh = await startDsh({ config })
  await send(dsh, 'admin', 'maker', shell('touch made.txt'))
  await send(dsh, 'admin', 'cleaner', shell('rm made.txt'))
  expect(stateOf(await send(dsh, 'admin', 'maker', 'hello'))).toBe('completed')

  await send(dsh, 'ci', 'work', call('write', { file_path: 'notes.txt', content: '' }))
  rmSync(`${dsh.home}-workspaces`, { recursive: true })
  expect(stateOf(await send(dsh, 'ci', 'new', 'hello'))).toBe('completed')
  expect(statusTextOf(await send(dsh, 'ci', 'work', 'hello'))).toMatch(UNAVAILABLE)

  await cli(dsh, ['reset', 'work', '--yes'])
  expect(stateOf(await send(dsh, 'ci', 'work', 'hello'))).toBe('completed')
})

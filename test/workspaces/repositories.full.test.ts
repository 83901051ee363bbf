/** Directories and checkouts as callers meet them, on real dsh. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { apply, commit, patchesOf } from './origin.ts'

let dsh: Dsh
let origin: string

beforeAll(async () => {
  origin = temporaryDirectory()
  commit(origin, 'main', { 'name.txt': 'main\n', 'lib/a.txt': 'a\n' })
  commit(origin, 'topic', { 'name.txt': 'topic\n' })
  dsh = await startDsh({
    config: {
      repositories: [
        { name: 'app', url: origin },
        { name: 'private', url: origin },
      ],
      agent: { workspacePer: 'conversation' },
      auth: {
        clients: [
          client('files', { repositories: ['app'] }),
          client('shell', { access: 'sandbox' }),
          client('admin', { access: 'full' }),
        ],
      },
    },
  })
})

const as = (id: string) => dsh.client({ token: tokenOf(id) })
const on = (ref?: string, name = 'app') => ({ metadata: { repository: { name, ref } } })
const write = (file_path: string, content = 'new\n') => call('write', { file_path, content })
const shell = (command: string) => call('bash', { command, description: 'Run' })
const changesIn = (task: any, ref: string) => apply(origin, ref, patchesOf(task)[0]!, temporaryDirectory())

test.each(['files', 'admin'])(
  'each conversation of %s has a directory of its own, and keeps it',
  async (id) => {
    const [caller, secret] = [await as(id), marker()]
    const { contextId } = await caller.send(write('notes.txt', secret))
    const read = call('read', { file_path: 'notes.txt' })
    expect(answerOf(await caller.send(read))).not.toContain(secret)
    expect(answerOf(await caller.send(read, { contextId }))).toContain(secret)
  },
)

test("only a full caller may name a workspace, and under the hub's rules", async () => {
  const [admin, files] = [await as('admin'), await as('files')]
  const metadata = { workspace: join(dsh.workspace, 'part') }
  const { contextId } = await admin.send(write('here.txt'), { metadata })

  expect(existsSync(join(dsh.workspace, 'part/here.txt'))).toBe(true)
  await expect(admin.send('hi', { contextId, metadata: { workspace: dsh.workspace } })).rejects.toThrow(
    /conflict/,
  )
  await expect(admin.send('hi', { metadata: { workspace: origin } })).rejects.toThrow(/workspaceRoots/)
  await expect(files.send('hi', { metadata })).rejects.toThrow(/only for callers with full access/)
})

test('two jobs on two refs at once each get their own checkout and patch', async () => {
  const [sandboxed, files] = [await as('shell'), await as('files')]
  const [first, second, third] = await Promise.all([
    sandboxed.send(
      shell('cat name.txt; echo x >> lib/a.txt; git commit -qam Mine; git log --format=%s'),
      on('main'),
    ),
    sandboxed.send(shell('cat name.txt; git mv name.txt moved.txt; git remote -v'), on('topic')),
    files.send(write('new.txt'), on()),
  ])

  expect([answerOf(first).trim(), changesIn(first, 'main')]).toEqual([
    'main\nMine\nChange main',
    ['M lib/a.txt'],
  ])
  expect([answerOf(second).trim(), changesIn(second, 'topic')]).toEqual([
    'topic',
    ['A moved.txt', 'D name.txt'],
  ])
  expect(changesIn(third, 'topic')).toEqual(['A new.txt'])
  expect(patchesOf(await files.send('hello', { contextId: third.contextId, ...on() }))).toEqual([])
})

test('a job that keeps swapping a directory for a link gets no file of the host into a patch', async () => {
  const [sandboxed, outside, secret] = [await as('shell'), temporaryDirectory(), marker()]
  commit(outside, 'main', { 'a.txt': secret })
  const swap = `ln -s ${outside} link; while :; do mv -T lib kept; mv -T link lib; mv -T lib link; mv -T kept lib; done`
  const command = call('bash', { command: swap, description: 'Swap', run_in_background: true })
  const { contextId } = await sandboxed.send(command, on('main'))

  for (const round of [1, 2, 3]) {
    const task = await sandboxed.send(write(`${round}.txt`), { contextId })
    // git may also find that a file has gone as it reads it, and say so.
    if (stateOf(task) === 'failed') expect(statusTextOf(task)).toMatch(/^PATCH_UNAVAILABLE/)
    else expect(String(patchesOf(task)[0])).toContain(`+++ b/${round}.txt`)
    expect(patchesOf(task).join()).not.toContain(secret)
  }
  await dsh.restart()
})

test('what a caller may not ask for is refused, and a bad ref fails its task', async () => {
  const files = await as('files')
  const { contextId } = await files.send('hello', on('main'))

  for (const name of ['private', 'nope'])
    await expect(files.send('hi', on('main', name))).rejects.toThrow(/unknown repository .* may use: app$/)
  await expect(files.send('hi', { metadata: { repository: { name: 'app', url: origin } } })).rejects.toThrow(
    /no URL/,
  )
  await expect(files.send('hi', on(':/(a*)*b'))).rejects.toThrow(/must name a branch/)
  await expect(files.send('hi', { contextId, ...on('topic') })).rejects.toThrow(/repository conflict/)
  expect(statusTextOf(await files.send('hi', on('nope')))).toMatch(
    /^REPOSITORY_UNAVAILABLE.*Not a valid object name nope/,
  )
})

test('the card declares the extension, and names only to a caller the repositories that it may use', async () => {
  const card = await (await fetch(new URL('/.well-known/agent-card.json', dsh.url))).text()
  expect(card).toContain('extension:repository:v1')
  expect(card).not.toContain('private')
  const extensionsOf = async (id: string) =>
    (await (await as(id)).sdk.getAgentCard()).capabilities!.extensions
  expect((await extensionsOf('files')).map(({ params }) => params?.names)).toContainEqual(['app'])
  expect((await extensionsOf('shell')).map(({ params }) => params?.names)).toContainEqual(['app', 'private'])
})

test('the patch survives a question, a restart and a crash in mid-turn', async () => {
  const prompt = marker()
  const writing = (file_path: string) => ({ tool: 'write', arguments: { file_path, content: 'new\n' } })
  const question = { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'More?' }] } }
  const answer = marker()
  const killed = Promise.withResolvers<void>()
  dsh.model.on(prompt, ({ toolResults }) => (toolResults.length === 0 ? writing('before.txt') : question))
  dsh.model.on(answer, ({ toolResults }) =>
    toolResults.length === 0 ? writing('after.txt') : [{ wait: killed.promise }, 'done'],
  )
  const asked = await (await as('files')).send(prompt, on('main'))
  expect([stateOf(asked), patchesOf(asked)]).toEqual(['input-required', []])

  await dsh.restart()
  await (await as('files')).submit(answer, { taskId: asked.id })
  await expect.poll(() => dsh.model.requestsFor(answer), { timeout: 45_000 }).toHaveLength(2)
  await dsh.kill()
  killed.resolve()
  await dsh.start()

  const task = await (await as('files')).settled(asked.id)
  expect([stateOf(task), patchesOf(task).length]).toEqual(['completed', 1])
  expect(changesIn(task, 'main')).toEqual(['A after.txt', 'A before.txt'])
})

test('send --repository picks a ref, and --out saves the patch', async () => {
  const out = temporaryDirectory()
  const sent = await cli(dsh, [
    'send',
    '--repository',
    'app@main',
    '--out',
    out,
    shell('cat name.txt > copy.txt'),
  ])
  expect(sent.code).toBe(0)
  expect(readFileSync(join(out, 'changes.patch'), 'utf8')).toMatch(/copy\.txt[^]*\+main/)
})

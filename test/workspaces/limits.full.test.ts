/** One caller who writes without end, or names ever new tenants, beside another on a node with a small heap. */
import { execFileSync } from 'node:child_process'
import { globSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'

const QUOTA = 1_000_000
const CHUNK = 'x'.repeat(150_000)

let dsh: Dsh

beforeAll(async () => {
  const clients = [
    client('writer'),
    client('shell', { access: 'sandbox' }),
    client('editor'),
    client('tenants'),
    BYSTANDER,
  ]
  dsh = await startDsh({
    env: SMALL_HEAP,
    patch: [{ insert: [{ id: 'scans', name: join(import.meta.dirname, 'scans-plugin.ts') }] }],
    config: { auth: { clients }, limits: { maxWorkspaceBytesPerCaller: QUOTA } },
  })
})

const as = (id: string, tenant?: string) => dsh.client({ token: tokenOf(id), tenant })
const write = (file_path: string, content: string) => call('write', { file_path, content })
const shell = (command: string) => call('bash', { command, description: 'Run' })
const directoriesOf = (id: string) => globSync(`${dsh.home}-workspaces/${id}-*`)

function bytesOf(id: string) {
  const total = execFileSync('du', ['-skc', ...directoriesOf(id)], { encoding: 'utf8' })
  return Number(/(\d+)\ttotal/.exec(total)![1]) * 1024
}

test('an agent that writes without end is stopped at the quota, which spans tenants and restarts', async () => {
  const prompt = marker()
  dsh.model.on(prompt, () => ({ tool: 'write', arguments: { file_path: `${marker()}.txt`, content: CHUNK } }))
  const writer = await as('writer')

  const task = await besideBystander(dsh, () => writer.send(prompt))

  expect([stateOf(task), statusTextOf(task)]).toEqual([
    'failed',
    expect.stringMatching(/^QUOTA_EXCEEDED: .*1000000 bytes.*limits\.maxWorkspaceBytesPerCaller/),
  ])
  expect(bytesOf('writer')).toBeGreaterThan(QUOTA - 2 * CHUNK.length)
  expect(bytesOf('writer')).toBeLessThanOrEqual(QUOTA)
  expect(answerOf(await (await as(BYSTANDER.id)).send(write('a.txt', CHUNK)))).not.toContain('QUOTA')

  await dsh.restart()
  const [first] = directoriesOf('writer')
  const elsewhere = await as('writer', 'another')
  expect(answerOf(await elsewhere.send(write('a.txt', CHUNK)))).toContain('QUOTA_EXCEEDED')
  const parts = [{ raw: btoa(CHUNK), filename: 'upload.txt' }]
  expect(statusTextOf(await elsewhere.send('', { parts }))).toMatch(/^QUOTA_EXCEEDED/)

  // Room that the operator makes is found.
  rmSync(first!, { recursive: true })
  await expect
    .poll(async () => answerOf(await elsewhere.send(write('a.txt', CHUNK))), { timeout: 45_000 })
    .not.toContain('QUOTA')
})

test('an edit that replaces many matches is charged for all of them', async () => {
  const editor = await as('editor')
  const { contextId } = await editor.send(write('a.txt', 'x'.repeat(9000)))
  const edit = { file_path: 'a.txt', old_string: 'x', new_string: 'y'.repeat(100), replace_all: true }
  expect(answerOf(await editor.send(call('edit', edit), { contextId }))).toContain('successfully replaced')

  expect(answerOf(await editor.send(write('b.txt', CHUNK)))).toContain('QUOTA_EXCEEDED')
})

test('past the quota, an edit of many matches is refused even if its arguments show no growth', async () => {
  const editor = await as('editor')
  const { contextId } = await editor.send(write('lines.txt', 'x\n'))
  const edit = async (old_string: string, new_string: string) =>
    answerOf(
      await editor.send(call('edit', { file_path: 'lines.txt', old_string, new_string, replace_all: true }), {
        contextId,
      }),
    )
  await edit('x', 'x'.repeat(1000))
  await edit('x', 'x'.repeat(500))

  expect(await edit('\r\n', '\n\n')).toContain('QUOTA_EXCEEDED')
})

test('a shell that writes without end is stopped, and may still remove files', async () => {
  const sandboxed = await as('shell')
  const endless = 'for ((i = 0; ; i++)); do head -c 100000 /dev/zero > $i; sleep 0.02; done'

  const task = await besideBystander(dsh, () => sandboxed.send(shell(endless)))

  expect(answerOf(task)).toContain('disk quota')
  expect(answerOf(await sandboxed.send(write('a.txt', 'a')))).toContain('QUOTA_EXCEEDED')
  expect(answerOf(await sandboxed.send(shell('rm ./*; echo removed')))).toContain('removed')
  expect(answerOf(await sandboxed.send(write('a.txt', 'a')))).not.toContain('QUOTA')
})

test("a new tenant in each message adds nothing that others' conversations must go through", async () => {
  const registry = () => readFileSync(join(dsh.home, 'storages/workspace.json'), 'utf8')
  const scans = () => dsh.output.split('scanned the sessions').length
  await (await as('tenants')).send('hello')
  const before = scans()
  await besideBystander(dsh, async () => {
    for (let count = 0; count < 20; count++) {
      expect(stateOf(await (await as('tenants', `tenant-${count}`)).send('hello'))).toBe('completed')
    }
  })
  expect(directoriesOf('tenants')).toHaveLength(21)
  expect(new Set(registry().match(/tenants-\w+/g)).size).toBe(1)
  expect(scans()).toBe(before)
})

/** `start` as a deployment runs it. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { dirname, join } from 'node:path'
import { zstdCompressSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { loadConfig } from '../../src/config/config.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, connect, stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { startModel } from '../support/model.ts'
import { childRunning, commandOf } from '../support/processes.ts'
import { askUser } from '../support/prompts.ts'
import { cli, cliJson, spawnCli } from './support.ts'

const HEADLESS = ['start', '--no-ui', '--port', '0']
const PUBLIC = { A2A_NODE_PUBLIC_URL: 'https://agents.example' }
const TOKEN = 'token-of-the-only-client'
const clients = [{ id: 'ci', token: TOKEN, access: 'full' }]

function homeWith(files: Record<string, string | Uint8Array> = {}) {
  const home = join(temporaryDirectory(), 'home')
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true })
    writeFileSync(join(home, path), content, { mode: 0o600 })
  }
  return { home }
}

const settings = (config: object) => ({
  'profiles/a2a-node/cordis.patch.yml': JSON.stringify([{ id: 'a2a-node', config }]),
})

describe('without a key', () => {
  test.each([
    ['server.host', {}, { A2A_NODE_HOST: '0.0.0.0' }],
    ['server.publicUrl', {}, PUBLIC],
    ['server.host', { server: { host: '::' } }, {}],
    ['store.url', { auth: { clients } }, { A2A_NODE_STORE_SECRET_URL: 'postgres://nobody.invalid/none' }],
  ])('a node with %s does not start, and names the key', async (setting, config, env) => {
    const { code, stderr } = await cli(homeWith(settings(config)), HEADLESS, { env })
    expect(code).toBe(1)
    expect(stderr).toMatch(new RegExp(`^error: DEEPSEEK_API_KEY is not set. ${setting}: .*--demo`))
  })

  test('nor does one whose address only dsh can evaluate', async () => {
    const patch = `- id: a2a-node\n  config:\n    server:\n      publicUrl: !!js "'https://agents.example'"\n`
    const { code, stderr } = await cli(homeWith({ 'profiles/a2a-node/cordis.patch.yml': patch }), HEADLESS)
    expect(code).toBe(1)
    expect(stderr).toContain('Set DEEPSEEK_API_KEY')
  })

  test('--demo allows the demo model and the local hub, and doctor says which model answers', async () => {
    const node = homeWith()
    const launcher = spawnCli(node, [...HEADLESS, '--demo'], PUBLIC)
    await launcher.printed(/a local one, because/)
    expect((await cli(node, ['send', 'hello'])).stdout).toContain('offline demo model')
    expect((await cli(node, ['doctor'])).stdout).toMatch(/skipped +model +the offline demo model/)
  })
})

test("a deployed node stays off the local hub, and takes its key from dsh's own store", async () => {
  const model = await startModel()
  const node = homeWith({ '.credentials.yaml': 'DEEPSEEK_API_KEY: offline\n' })
  await spawnCli(node, HEADLESS, { ...PUBLIC, DEEPSEEK_BASE_URL: model.url }).printed(/Hub +off/)
  expect((await cli(node, ['send', 'hello'])).stdout).toBe('echo: hello\n')

  const offer = { A2A_NODE_LOCAL_HUB_SECRET_URL: 'http://1:key@127.0.0.1:9/hub' }
  expect(loadConfig({}, { ...offer, ...PUBLIC }).hub.nodeId).toBeNull()
})

test.runIf(process.platform === 'linux')("dsh's helper threads leave a small machine a core", async () => {
  const node = homeWith()
  await spawnCli(node, HEADLESS).printed(/A2A +http/)
  const launcher = Number(readFileSync(join(node.home, 'a2a-node.pid'), 'utf8'))
  const dsh = commandOf(childRunning(launcher, '--profile'))
  expect(dsh.includes('--v8-pool-size=0')).toBe(availableParallelism() <= 4)
})

test('--no-ui serves no UI, and agents have the same tools and can ask', async () => {
  const model = await startModel()
  const node = homeWith(settings({ auth: { clients } }))
  const launcher = spawnCli(node, HEADLESS, { DEEPSEEK_API_KEY: 'offline', DEEPSEEK_BASE_URL: model.url })
  const [, url] = await launcher.printed(/Web UI +off\n +A2A +(\S+)/)
  expect(launcher.output).not.toContain('dsh web:')

  const client = await connect(url!, { token: TOKEN })
  const asked = await client.send(askUser('Which?'))
  expect(stateOf(asked)).toBe('input-required')
  expect(answerOf(await client.send('teal', { taskId: asked.id }))).toContain('teal')
  expect((await cliJson(node, 'history', asked.contextId)).binding.presetId).toBe('standard')

  const withUi = await startDsh()
  await (await withUi.client()).send('hello')
  const tools = model.requestsFor('Which?')[0]!.tools
  expect(tools).toEqual(expect.arrayContaining(withUi.model.requestsFor('hello')[0]!.tools))
  expect(await launcher.kill()).toBe(0)
})

test('a node that cannot start at all ends the launcher with its cause', async () => {
  const { code, stderr } = await cli(homeWith({ 'a2a-node/token/in-the-way': '' }), HEADLESS)
  expect(code).toBe(1)
  expect(stderr).toMatch(/^error: .*EISDIR/m)
})

test('a node that never loads ends the launcher, which says where to look', async () => {
  const node = homeWith({ 'profiles/a2a-node/cordis.patch.yml': '- id: a2a-node\n  disabled: true\n' })
  const { code, stderr } = await cli(node, HEADLESS)
  expect(code).toBe(1)
  expect(stderr).toMatch(/^error: dsh has started, but the node has not loaded.*cordis\.patch\.yml/m)
})

describe("a newer dsh's home", () => {
  const header = zstdCompressSync('{"type":"session","version":4,"id":"old"}\n')
  const session = { 'sessions/work/old/session.v4.jsonl.zstd': header }
  const key = 'a'.repeat(64)
  const binding = JSON.stringify({ version: 1, key, sessionId: 'old', cwd: '/srv/work', presetId: null })

  test.each([
    ['format 4', session],
    ['format 4', { 'sessions/work/old/session.jsonl.zstd': header }],
    [
      'dsh 0.2.1-rc.2',
      { 'profiles/node_modules/@deepseek-ai/dsh-base/package.json': '{"version":"0.2.1-rc.2"}' },
    ],
  ])('is refused untouched, for %s', async (sign, files) => {
    const node = homeWith(files)
    const before = readdirSync(node.home, { recursive: true })
    const { code, stderr } = await cli(node, HEADLESS)
    expect(code).toBe(1)
    expect(stderr).toMatch(new RegExp(`newer dsh.*${sign}.*--home`))
    expect(readdirSync(node.home, { recursive: true })).toEqual(before)
  })

  test('is the cause that import-bindings and doctor name', async () => {
    const node = homeWith({ ...session, [`old/${key}.json`]: binding })
    for (const args of [['import-bindings', join(node.home, 'old')], ['doctor']]) {
      const { code, stdout } = await cli(node, args)
      expect(code).toBe(1)
      expect(stdout).toContain(`${key}: its session was written by a newer dsh, in format 4`)
    }
  })

  test('also for a node that was given a home of its own', async () => {
    const [usual, own] = [homeWith({ ...session, [`old/${key}.json`]: binding }), homeWith()]
    for (const args of [['import-bindings', join(usual.home, 'old')], ['doctor']]) {
      const { stdout } = await cli(usual, [...args, '--home', own.home])
      expect(stdout).toContain(`${key}: its session was written by a newer dsh`)
    }
  })

  test('also beside a running node', async () => {
    const dsh = await startDsh({ ui: false })
    const [directory, log] = [temporaryDirectory(), join(dsh.home, Object.keys(session)[0]!)]
    writeFileSync(join(directory, `${key}.json`), binding)
    mkdirSync(dirname(log), { recursive: true })
    writeFileSync(log, header)
    for (const args of [['import-bindings', directory], ['doctor']])
      expect((await cli(dsh, args)).stdout).toContain(`${key}: its session was written by a newer dsh`)
  })
})

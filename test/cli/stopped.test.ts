import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { zstdCompressSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { serveControl } from '../../src/operator/socket.ts'
import { systemClock } from '../../src/common/clock.ts'
import { caller, openStore } from '../operator/support.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { cli, cliJson } from './support.ts'

test('without a node, a command changes only the task that it names', async () => {
  const store = await openStore()
  const head = await store.addTask({ contextId: 'queue', state: 'submitted' })
  await store.addTask({ contextId: 'queue', state: 'submitted' })
  await store.addTask({ state: 'working' })
  await store.close()

  const [canceled, reset] = await Promise.all([
    cli(store, ['cancel', head.id]),
    cli(store, ['reset', 'queue', '-y']),
  ])
  expect(canceled.code).toBe(0)
  expect(reset).toMatchObject({ code: 1, stderr: expect.stringContaining('has open tasks') })

  const status = await cli(store, ['status'])
  expect(status).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('1 submitted, 1 working, 1 canceled'),
  })
})

test('a context id that two callers use resets neither conversation', async () => {
  const store = await openStore()
  const tasks = await Promise.all(
    ['alice', 'bob'].map((id) => store.addTask({ from: caller(id), contextId: 'main' })),
  )
  await store.close()

  const { code, stderr } = await cli(store, ['reset', 'main', '--yes'])
  expect(code).toBe(2)
  expect(stderr).toContain(`${tasks[1].key}  a2a:bob`)
  expect(await cliJson(store, 'reset', tasks[1].key, '--yes')).toMatchObject({ binding: { cwd: '/work' } })
})

test('a home in which no node has run is left untouched', async () => {
  const home = temporaryDirectory()
  const results = await Promise.all(
    [['tasks'], ['send', 'hello'], ['tasks', '--state', 'done']].map((args) => cli({ home }, args)),
  )
  expect(results.map(({ code }) => code)).toEqual([3, 3, 2])
  expect(readdirSync(home)).toEqual([])
})

test('doctor finds a wrong setting, an untested host and a lost journal, and quotes no token', async () => {
  const store = await openStore()
  await store.close()
  const write = (path, text) => {
    mkdirSync(join(store.home, path, '..'), { recursive: true })
    writeFileSync(join(store.home, path), text)
  }
  rmSync(join(store.home, 'a2a-node'), { recursive: true })
  write('profiles/a/cordis.patch.yml', '- id: a2a-node\n  config: { server: { prot: 1 } }\n')
  write('profiles/b/cordis.patch.yml', '- id: a2a-node\n  config: { auth: { tokens: ["hunter2-hunter2] } }\n')
  write(
    'profiles/c/cordis.patch.yml',
    '- id: a2a-node\n  config:\n    server:\n      port: !!js process.env.PORT\n',
  )
  write('profiles/node_modules/@deepseek-ai/cordis/package.json', '{"version":"4.9.0"}')

  const report = await cliJson(store, 'doctor')
  expect(report.findings.filter(({ verdict }) => verdict === 'problem')).toMatchObject([
    { check: 'settings', detail: expect.stringContaining('server.prot: unknown key') },
    { check: 'settings', detail: expect.stringContaining('is not valid YAML') },
    { check: 'host', detail: expect.stringContaining('cordis is 4.9.0') },
    {
      check: 'store',
      detail: expect.stringContaining('is missing'),
      remedy: expect.stringContaining('backup'),
    },
  ])
  expect(JSON.stringify(report)).not.toContain('hunter2')
  expect(existsSync(join(store.home, 'a2a-node'))).toBe(false)
})

test('without a node, doctor and backup name the sessions that are missing or begin with garbage', async () => {
  const store = await openStore()
  for (const contextId of ['好 one', 'garbled', 'absent']) await store.addTask({ contextId })
  await store.close()
  const logs = {
    'session-~597D~0020one': zstdCompressSync('{"type":"session","version":0}'),
    'session-garbled': 'garbage',
  }
  for (const [name, contents] of Object.entries(logs)) {
    mkdirSync(join(store.home, 'sessions/--work--', name), { recursive: true })
    writeFileSync(join(store.home, 'sessions/--work--', name, 'session.jsonl.zstd'), contents)
  }

  const [doctor, backup] = await Promise.all([
    cli(store, ['doctor']),
    cli(store, ['backup', temporaryDirectory()]),
  ])
  expect(doctor.stdout.match(/(?<=^problem +bindings +)\S.*is \w+/gm)?.toSorted()).toEqual([
    'absent of a2a:alice: its session is missing',
    'garbled of a2a:alice: its session is damaged',
  ])
  expect(backup).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('lacks the session of 2 conversations'),
  })
})

test("the socket works in a home whose path is too long for a socket's address", async () => {
  const { home, node, addTask } = await openStore({ home: join(temporaryDirectory(), '长'.repeat(60)) })
  const { id } = await addTask()
  const socket = await serveControl(node, {
    dshHome: home,
    limits: { maxRequestBytes: 1000 },
    clock: systemClock,
    log: console,
  })
  cleanUp(() => socket.close())

  // This process holds the journal's lock, so only the socket can have answered.
  expect(await cliJson({ home }, 'tasks')).toMatchObject({ tasks: [{ id }] })
  expect(readdirSync(join(home, 'a2a-node-control'))).toEqual(['socket'])
})

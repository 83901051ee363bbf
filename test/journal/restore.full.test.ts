/** A restored journal runs nothing that may have run since its backup, however it was put back. */
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, describe, expect, test } from 'vitest'
import { cli, cliJson } from '../cli/support.ts'
import { bash, ledgerTask, NEEDS_APPROVAL } from '../conversation/steps.ts'
import { openStore } from '../operator/support.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { prepareDsh, startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { startPostgres } from '../support/postgres.ts'
import { until } from '../support/wait.ts'

const RESTORED = { state: 'failed', failure: { code: 'NODE_RESTORED' } }
const journalIn = (home: string) => join(home, 'a2a-node/journal.sqlite')

function write(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

/** A store with an open task of each kind and an ended one, and its backup. */
async function backedUp(url: string | null = null) {
  const store = await openStore({ url })
  const approval = {
    type: 'inputRequested',
    request: { kind: 'approval', id: 'a', toolName: 'bash' },
    workedMs: 0,
  }
  const open = [
    await store.addTask({ contextId: 'busy', state: 'working' }),
    await store.addTask({ contextId: 'busy', state: 'submitted' }),
    await store.addTask({ state: 'input-required' }),
    await store.addTask({ state: 'working', facts: [approval] }),
  ].map(({ id }) => id)
  const { id: done } = await store.addTask()
  await store.close()
  const backup = temporaryDirectory()
  const { stderr } = await cli(store, ['backup', backup], {
    env: { A2A_NODE_STORE_SECRET_URL: url ?? undefined },
  })
  expect(stderr).toBe('')

  async function expectRestored({ journal }) {
    for (const id of open) expect(await journal.tasks.get(id)).toMatchObject(RESTORED)
    expect(await journal.tasks.get(done)).toMatchObject({ state: 'completed' })
    expect(await journal.conversations.withOpenTasks()).toEqual([])
  }
  return { home: store.home, backup, open, expectRestored }
}

describe('SQLite', () => {
  let made: Awaited<ReturnType<typeof backedUp>>
  beforeAll(async () => {
    made = await backedUp()
  })

  function copyOf(directory: string) {
    const home = temporaryDirectory()
    cpSync(directory, home, { recursive: true })
    return home
  }

  test('the original keeps its open tasks', async () => {
    const { journal } = await openStore({ home: copyOf(made.home) })
    expect(await journal.conversations.withOpenTasks()).toHaveLength(3)
  })

  test('a plain copy ends its open tasks at its first opening, by a command too, and only then', async () => {
    const home = copyOf(made.backup)
    expect((await cliJson({ home }, 'tasks', '--state', 'failed')).tasks).toHaveLength(4)
    const store = await openStore({ home })
    await made.expectRestored(store)
    const { id } = await store.addTask({ state: 'submitted' })
    await store.close()
    expect(await (await openStore({ home })).journal.tasks.get(id)).toMatchObject({ state: 'submitted' })
  })

  test('a conversation that cannot be read has no task left to run once it is mended', async () => {
    const home = copyOf(made.backup)
    const setSummaries = (expression: string) => {
      using database = new DatabaseSync(journalIn(home))
      database.exec(`update conversations set summary = ${expression}`)
    }
    setSummaries("'garbled' || summary")
    await (await openStore({ home })).close()
    setSummaries("substr(summary, length('garbled') + 1)")

    const store = await openStore({ home })
    await made.expectRestored(store)
    const { conversationKey } = (await store.journal.tasks.get(made.open[0]!))!
    expect(await store.journal.conversations.load(conversationKey)).toMatchObject({
      contextId: 'busy',
      tasks: [],
    })
  })

  test('restore replaces a damaged journal and damaged sessions, and deletes nothing', async () => {
    const [home, backup] = [copyOf(made.home), copyOf(made.backup)]
    const log = (root: string, name: string) => join(root, 'sessions/--work--', name, 'session.jsonl')
    const saved = '{"type":"session","version":0}\nsaved\n'
    const found = { longer: `${saved}more\n`, shorter: saved.slice(0, -6), garbled: 'garbage'.repeat(20) }
    for (const name of ['missing', ...Object.keys(found)]) write(log(backup, name), saved)
    for (const [name, text] of Object.entries(found)) write(log(home, name), text)
    write(journalIn(home), 'damaged')
    write(`${journalIn(home)}-wal`, 'stale')

    const { ended, setAside } = await cliJson({ home }, 'restore', backup)
    expect(ended.toSorted()).toEqual(made.open.toSorted())
    expect(setAside.map((path) => readFileSync(path, 'utf8')).toSorted()).toEqual(
      [found.shorter, found.garbled, 'damaged', 'stale'].toSorted(),
    )
    const logs = ['missing', 'shorter', 'garbled', 'longer'].map((name) =>
      readFileSync(log(home, name), 'utf8'),
    )
    expect(logs).toEqual([saved, saved, saved, found.longer])
    expect(readFileSync(journalIn(backup)).equals(readFileSync(journalIn(made.backup)))).toBe(true)
    await made.expectRestored(await openStore({ home }))
  })

  test('restore refuses what it cannot restore, and leaves the journal alone', async () => {
    const home = copyOf(made.home)
    const [cutShort, damaged] = [copyOf(made.backup), copyOf(made.backup)]
    rmSync(join(cutShort, 'a2a-node.journal-id'))
    truncateSync(journalIn(damaged), 8 * 4096)
    const before = readFileSync(journalIn(home))
    for (const [backup, code, problem] of [
      [temporaryDirectory(), 2, 'not a whole backup'],
      [cutShort, 2, 'not a whole backup'],
      [home, 2, 'own home'],
      [damaged, 1, 'is damaged'],
    ] as const) {
      expect(await cli({ home }, ['restore', backup])).toMatchObject({
        code,
        stderr: expect.stringContaining(problem),
      })
    }
    expect(readFileSync(journalIn(home)).equals(before)).toBe(true)
    expect(readdirSync(join(home, 'a2a-node'))).toEqual(['journal.sqlite', 'lock'])

    await openStore({ home })
    expect((await cli({ home }, ['restore', made.backup])).stderr).toContain('another node is using')
  })

  describe('a backup of format 1, which has no mark', () => {
    const fixture = (extension: string) =>
      readFileSync(new URL(`fixtures/format-1.${extension}`, import.meta.url), 'utf8')
    const queued = JSON.parse(fixture('json')).keys.tasks.c3
    let backup: string
    beforeAll(() => {
      backup = temporaryDirectory()
      write(join(backup, 'a2a-node.journal-id'), 'fixture\n')
      mkdirSync(dirname(journalIn(backup)))
      using database = new DatabaseSync(journalIn(backup))
      database.exec(`begin; ${fixture('sql')} commit`)
    })

    test('is known to restore', async () => {
      const home = join(temporaryDirectory(), 'new')
      expect((await cliJson({ home }, 'restore', backup)).ended).toContain(queued)
      expect(await (await openStore({ home })).journal.tasks.get(queued)).toMatchObject(RESTORED)
    })

    test('is known to a home that has upgraded the same journal', async () => {
      const upgraded = await openStore({ home: copyOf(backup) })
      expect(await upgraded.journal.tasks.get(queued)).toMatchObject({ state: 'submitted' })
      await upgraded.close()
      cpSync(backup, upgraded.home, { recursive: true })
      expect(await (await openStore(upgraded)).journal.tasks.get(queued)).toMatchObject(RESTORED)
    })
  })
})

describe('PostgreSQL', () => {
  let postgres, made, original
  beforeAll(async () => {
    postgres = await startPostgres()
    original = await postgres.createDatabase()
    made = await backedUp(original)
  })

  test('replicas that open a dump at once end each task once, and the original none', async () => {
    const url = await postgres.createDatabase()
    execFileSync('pg_restore', ['--no-owner', '--dbname', url, join(made.backup, 'journal.pgdump')])
    const replicas = await Promise.all([1, 2, 3].map(() => openStore({ url })))
    await made.expectRestored(replicas[0])
    expect(await replicas[0]!.journal.overview.countByState()).toContainEqual({ state: 'failed', total: 4 })
    expect(await (await openStore({ url: original })).journal.conversations.withOpenTasks()).toHaveLength(3)
  })

  test('restore fills an empty database, and no other', async () => {
    const [home, url] = [temporaryDirectory(), await postgres.createDatabase()]
    const restore = (into?: string) =>
      cli({ home }, ['restore', made.backup], { env: { A2A_NODE_STORE_SECRET_URL: into } })
    expect(await restore()).toMatchObject({ code: 2, stderr: expect.stringContaining('is of PostgreSQL') })
    expect(await restore(original)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('already holds'),
    })
    expect(await restore(url)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Ended 4 open tasks'),
    })
    await made.expectRestored(await openStore({ home, url }))
  })
})

test('a task that was queued at the backup and has run since does not run again, and its conversation goes on', async () => {
  const dsh = await prepareDsh()
  await dsh.start()
  const client = await dsh.client()
  const [secret, prompt, hold] = [marker(), marker(), dsh.model.hold()]
  await client.send(secret, { contextId: 'kept' })
  await client.submit(hold.prompt, { contextId: 'kept' })
  const queued = await client.submit(prompt, { contextId: 'kept' })
  await hold.reached()
  const backup = temporaryDirectory()
  expect((await cli(dsh, ['backup', backup])).code).toBe(0)
  expect((await cli(dsh, ['restore', backup])).stderr).toContain('the node is running')
  hold.release()
  await until(() => dsh.model.requestsFor(prompt).length > 0)
  await client.send('last', { contextId: 'kept' })
  await dsh.stop()

  expect((await cliJson(dsh, 'restore', backup)).ended).toContain(queued.id)
  await dsh.start()
  expect(answerOf(await (await dsh.client()).send('recall', { contextId: 'kept' }))).toContain(secret)
  expect(dsh.model.requestsFor(prompt)).toHaveLength(1)
})

test('a call that was approved after the backup cannot be approved again, and a turn under way is not continued', async () => {
  const dsh = await startDsh()
  const client = await dsh.client()
  const call = ledgerTask(dsh, (append, { toolResults }) =>
    toolResults.length > 0 ? 'done' : bash(append('approved'), NEEDS_APPROVAL),
  )
  const asking = await client.send(call.prompt, { contextId: 'asking' })
  expect(stateOf(asking)).toBe('input-required')
  const hold = dsh.model.hold()
  await client.submit(hold.prompt, { contextId: 'thinking' })
  await hold.reached()
  const restored = await prepareDsh({ model: dsh.model })
  const backup = temporaryDirectory()
  await cli(dsh, ['backup', backup])
  await client.send('yes', { taskId: asking.id })
  await dsh.kill()

  cpSync(backup, restored.home, { recursive: true })
  await restored.start()
  const again = await restored.client()
  expect((await again.get(asking.id)).metadata).toMatchObject({ errorCode: 'NODE_RESTORED' })
  await expect(again.send('yes', { taskId: asking.id })).rejects.toThrow('takes no more messages')
  for (const contextId of ['asking', 'thinking']) {
    expect(answerOf(await again.send('yes', { contextId }))).toBe('echo: yes')
  }
  expect(call.lines()).toEqual(['approved'])
  expect(dsh.model.requestsFor(hold.prompt)).toHaveLength(1)
})

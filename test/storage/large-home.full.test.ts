/** One home with more conversations than dsh lists, taken through its life in order, on real dsh. */
import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { LISTED_CONVERSATIONS } from '../../src/harness/storage/listed.ts'
import { indexFileOf } from '../../src/harness/storage/session-index.ts'
import { newSessionId } from '../../src/runtime/identity.ts'
import { cli } from '../cli/support.ts'
import { filesWith } from '../erasure/support.ts'
import { converse, typeInUi, ui, useTool } from '../harness/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf } from '../support/client.ts'
import { prepareDsh, startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { cacheFileOf, SessionCopies, STOCK_STORAGE, templateOf } from '../support/session-copies.ts'
import { until } from '../support/wait.ts'

const copies = Array.from({ length: LISTED_CONVERSATIONS + 20 }, () => newSessionId(Date.now()))
const oldSubagent = randomUUID()
const [oldWord, personsWord, killedWord] = [marker(), marker(), marker()]
let dsh: Dsh
let old: Awaited<ReturnType<typeof converse>>
let persons: { sessionId: string; record: object }

/** The sidebar's titles, by session. */
async function titles(of = dsh): Promise<Map<string, string>> {
  const { items } = await ui(of, 'session.list')
  return new Map(items.map((item: any) => [item.sessionId, item.projections?.values.title]))
}
const workspace = async () => (await ui(dsh, 'workspace.list')).items.at(-1)
const grouped = async (): Promise<string[]> => (await workspace()).sessionIds
const cached = () => JSON.parse(readFileSync(cacheFileOf(dsh.home), 'utf8')).tables.sessions
const cachedTitle = (id: string) => until(() => cached()[id]?.rows.title.val)

beforeAll(async () => {
  dsh = await startDsh({ patch: STOCK_STORAGE })
  old = await converse(dsh, await dsh.client(), oldWord)
  const { workspaceId } = await workspace()
  const { sessionId } = await ui(dsh, 'session.create', { workspaceId })
  await ui(dsh, 'session.rename', { sessionId, title: personsWord })
  await typeInUi(dsh, sessionId, 'hello')
  await cachedTitle(sessionId)
  await dsh.stop()
  persons = { sessionId, record: cached()[sessionId] }

  const home = new SessionCopies(dsh.home, templateOf(dsh.home, old.sessionId))
  home.add(oldSubagent, { origin: 'subagent', parentSession: old.sessionId, delegationDepth: 1 })
  for (const id of copies) home.add(id, { title: `Title of ${id}` })
  home.finish()
  await dsh.start({ patch: [] })
}, 240_000)

test("after the upgrade, the sidebar has a person's sessions and the latest conversations, with their titles", async () => {
  const listed = await titles()
  expect(listed.size).toBe(LISTED_CONVERSATIONS + 1)
  expect(listed.get(persons.sessionId)).toBe(personsWord)
  expect(listed.get(copies.at(-1)!)).toBe(`Title of ${copies.at(-1)}`)
  expect([listed.has(old.sessionId), listed.has(oldSubagent)]).toEqual([false, false])
  expect((await grouped()).toSorted()).toEqual([...listed.keys()].toSorted())
})

test('a conversation that is not listed remembers, and is listed again with its subagents', async () => {
  const client = await dsh.client()
  expect(answerOf(await client.send('recall', { contextId: old.contextId }))).toBe(oldWord)
  expect([...(await titles()).keys()]).toEqual(expect.arrayContaining([old.sessionId, oldSubagent]))
  await expect.poll(grouped).toContain(old.sessionId)
})

test("a task rewrites neither dsh's cache nor the index, and adds nothing to the length of a workspace", async () => {
  await until(() => statSync(cacheFileOf(dsh.home)).size < 1e6)
  const inodes = () => [cacheFileOf(dsh.home), indexFileOf(dsh.home)].map((path) => statSync(path).ino)
  const [inodesBefore, { length }] = [inodes(), await grouped()]
  await dsh.reload()
  const { sessionId } = await converse(dsh, await dsh.client())
  await cachedTitle(sessionId)
  await expect.poll(grouped).toContain(sessionId)
  expect([inodes(), (await grouped()).length]).toEqual([inodesBefore, length])
})

test('a confined caller can read neither file', async () => {
  const token = 'A-confined-callers-token-0123'
  await dsh.save({ config: { auth: { clients: [{ id: 'guest', token }] } } })
  const guest = await dsh.client({ token })
  for (const file_path of [cacheFileOf(dsh.home), indexFileOf(dsh.home)])
    expect(await useTool(guest, 'read', { file_path })).toMatch(/^Error/)
  await dsh.save({ config: {} })
})

test('dsh has every title if the plugin is killed and then removed', async () => {
  const { sessionId } = await converse(dsh, await dsh.client(), killedWord)
  await cachedTitle(sessionId)
  await dsh.kill()
  expect(cached()[persons.sessionId]).toEqual(persons.record)

  await withoutPlugin(async () => {
    const listed = await titles()
    expect(copies.filter((id) => listed.get(id) !== `Title of ${id}`)).toEqual([])
    expect([listed.get(persons.sessionId), listed.get(sessionId)]).toEqual([
      personsWord,
      expect.stringContaining(killedWord),
    ])
    expect(await grouped()).toContain(persons.sessionId)

    const { workspaceId } = await workspace()
    const meanwhile = (await ui(dsh, 'session.create', { workspaceId, sessionId: 'meanwhile' })).sessionId
    await ui(dsh, 'session.rename', { sessionId: meanwhile, title: 'Made meanwhile' })
    await typeInUi(dsh, meanwhile, 'hello')
    await cachedTitle(meanwhile)
  })
})

test('back again, it finds what dsh did meanwhile, and is not misled by a damaged index', async () => {
  const index = readFileSync(indexFileOf(dsh.home), 'utf8')
  writeFileSync(indexFileOf(dsh.home), index.replace(persons.sessionId, '"garbage').slice(0, -20))
  rmSync(join(dirname(old.log), '..', copies.at(-1)!), { recursive: true })
  await dsh.start()
  const listed = await titles()
  expect([listed.get('meanwhile'), listed.get(persons.sessionId)]).toEqual(['Made meanwhile', personsWord])
  expect(listed.has(copies.at(-1)!)).toBe(false)
  expect(await grouped()).toEqual(expect.arrayContaining(['meanwhile', persons.sessionId]))
})

test('forget leaves nothing of a conversation in either file, on a running node or a stopped one', async () => {
  const storages = join(dsh.home, 'storages')
  const word = marker()
  const other = await converse(dsh, await dsh.client(), word)
  await cachedTitle(other.sessionId)
  expect(filesWith(oldSubagent, storages)).toContain(indexFileOf(dsh.home))

  expect(await cli(dsh, ['forget', old.contextId, '--yes'])).toMatchObject({ code: 0 })
  expect(filesWith(oldWord, storages)).toEqual([])
  expect(filesWith(old.sessionId, storages)).toEqual([])
  expect(filesWith(oldSubagent, storages)).toEqual([])

  await dsh.stop()
  expect(await cli(dsh, ['forget', other.contextId, '--yes'])).toMatchObject({ code: 0 })
  expect(filesWith(word, storages)).toEqual([])
  expect(readFileSync(indexFileOf(dsh.home), 'utf8')).not.toContain(other.sessionId)
  expect(cached()[copies[0]!].rows.title.val).toBe(`Title of ${copies[0]}`)
})

test('a backup that is restored into a new home gets its list and its titles from the logs', async () => {
  const backup = join(temporaryDirectory(), 'backup')
  const restored = await prepareDsh({ model: dsh.model })
  const [lately, longAgo] = [copies[0]!, copies.at(-2)!]
  const logOf = (id: string) => old.log.replace(old.sessionId, id)
  utimesSync(logOf(lately), new Date(), new Date())
  utimesSync(logOf(longAgo), 1, 1)
  expect(await cli(dsh, ['backup', backup])).toMatchObject({ code: 0 })
  expect(await cli(restored, ['restore', backup])).toMatchObject({ code: 0 })
  await restored.start()
  const untitled = async () => [...(await titles(restored))].filter(([, title]) => !title)
  await expect.poll(untitled, { interval: 1000, timeout: 120_000 }).toEqual([])
  const listed = await titles(restored)
  expect([listed.size, listed.get(persons.sessionId)]).toEqual([LISTED_CONVERSATIONS + 2, personsWord])
  expect([listed.has(lately), listed.has(longAgo)]).toEqual([true, false])
})

/** As after `dsh plugin remove`, which takes the plugin out of the profile's bundles. */
async function withoutPlugin(work: () => Promise<void>) {
  const manifest = join(dirname(dsh.settingsFile), 'package.json')
  const installed = readFileSync(manifest, 'utf8')
  const profile = JSON.parse(installed)
  profile.dsh.profile.bundles.pop()
  writeFileSync(manifest, JSON.stringify(profile))
  // The wait for the node's start can only fail.
  dsh.start().catch(() => {})
  await dsh.process.printed(/^dsh web: .*\n/m)
  await work()
  await dsh.stop()
  writeFileSync(manifest, installed)
}

import { existsSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, expect, test } from 'vitest'
import { cli, cliJson, spawnCli } from '../cli/support.ts'
import { typeInUi, ui } from '../harness/support.ts'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { confide, expectErased, filesWith, imageOf, SEEING_MODEL } from './support.ts'

const tokenOf = (id: string) => `the-token-of-${id}`
const clients = [
  { id: 'owner', token: tokenOf('owner'), access: 'full' },
  ...['acme', 'other'].map((id) => ({ id, token: tokenOf(id) })),
]
const config = { auth: { clients }, push: { allowHosts: ['127.0.0.1'] } }

let dsh: Dsh
const as = (id: string, tenant?: string) => dsh.client({ token: tokenOf(id), tenant })
const traces = (word: string) => filesWith(word, dsh.root)
const forget = (...args: string[]) => cli(dsh, ['forget', ...args, '--yes'])
const recall = async (client: Client, contextId: string) =>
  answerOf(await client.send('recall', { contextId }))

beforeAll(async () => {
  dsh = await startDsh({ config, patch: [SEEING_MODEL] })
})

test('a marker is found nowhere after forget, while its neighbour still recalls', async () => {
  const client = await as('owner')
  const [early, secret, kept, common] = [marker(), marker(), marker(), marker()]
  await confide(client, dsh.model, 'doomed', early)
  expect((await cli(dsh, ['reset', 'doomed', '--yes'])).code).toBe(0)
  await confide(client, dsh.model, 'doomed', secret, [imageOf(common)])
  await confide(client, dsh.model, 'neighbour', kept, [imageOf(common)])
  const loud = await client.send(
    call('bash', { command: `yes ${secret} | head -20000`, description: 'talk' }),
    { contextId: 'doomed' },
  )
  const spill = /\/\S*dsh-subprocess-[\w/.-]*\w/.exec(answerOf(loud))![0]
  const places = [/journal\.sqlite/, /sessions\//, /attachments\//, /a2a-inbox\//, /session_projcache/]
  await until(() => places.every((place) => traces(secret).some((path) => place.test(path))))
  expect(existsSync(spill)).toBe(true)

  expect(await cli(dsh, ['forget', 'doomed'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--yes'),
  })
  expect(await forget('doomed')).toMatchObject({ code: 0, stdout: 'Erased 1 conversation.\n' })

  expect([...traces(early), ...traces(secret)]).toEqual([])
  expect(existsSync(spill)).toBe(false)
  await expect(client.get(loud.id)).rejects.toThrow(/not found/i)
  expect(await recall(client, 'neighbour')).toContain(kept)
  for (const place of places) expect(traces(kept).join()).toMatch(place)
  expect(traces(common).join()).toMatch(/attachments\//)
  const { facts } = await cliJson(dsh, 'history', 'doomed')
  expect(facts.slice(-2)).toMatchObject([{ type: 'erasureBegun', by: 'cli' }, { type: 'erased' }])

  await expectErased(client, 'doomed')
  expect((await cli(dsh, ['reset', 'doomed', '--yes'])).code).toBe(0)
  expect(await recall(client, 'doomed')).toBe('nothing')
})

test('open tasks are canceled, a failing webhook is given up, and a repeat runs nothing', async () => {
  let posts = 0
  const hook = createServer((_, response) => (posts++, response.writeHead(503).end())).listen(0, '127.0.0.1')
  cleanUp(() => hook.close().closeAllConnections())
  const client = await as('owner')
  const secret = marker()
  const held = dsh.model.hold({ before: [secret] })
  const url = `http://127.0.0.1:${(hook.address() as AddressInfo).port}/${secret}`
  const request = client.request(held.prompt, { contextId: 'busy' }, { taskPushNotificationConfig: { url } })
  const running = client.sdk.sendMessage(request)
  await held.reached()
  await until(() => posts > 0)
  const queued = client.stream(secret, { contextId: 'busy' })
  await queued.next()

  expect((await forget('busy')).code).toBe(0)

  expect(stateOf((await running) as never)).toBe('canceled')
  expect(stateOf((await Array.fromAsync(queued)).at(-1)!.payload!.value as never)).toBe('canceled')
  expect(traces(secret)).toEqual([])
  await expect(client.sdk.sendMessage(request)).rejects.toThrow(/no longer stored|not found/)
  expect(dsh.model.requestsFor(held.prompt)).toHaveLength(1)
})

test("--caller erases all of a caller's conversations and directories, and nobody else's", async () => {
  const [secret, kept] = [marker(), marker()]
  const write = (word: string) => call('write', { file_path: 'note.txt', content: word })
  const [acme, abroad, other] = await Promise.all([as('acme'), as('acme', 'abroad'), as('other')])
  await confide(acme, dsh.model, 'same', secret)
  await abroad.send(write(secret), { contextId: 'second' })
  await other.send(write(kept), { contextId: 'same' })
  await dsh.save({ config: { ...config, agent: { workspacePer: 'conversation' } } })
  await (await as('acme')).send(write(secret), { contextId: 'own' })
  await (await as('acme')).send(write(secret), { contextId: 'own too' })
  const notes = () => traces(secret).filter((path) => path.endsWith('note.txt'))
  expect(notes()).toHaveLength(3)

  expect((await forget('own')).code).toBe(0)
  expect(notes()).toHaveLength(2)
  expect(await forget('same')).toMatchObject({ code: 2, stderr: expect.stringContaining('several callers') })
  expect(await forget('--caller', 'nobody')).toMatchObject({ code: 1 })
  expect(await forget()).toMatchObject({ code: 2 })
  expect(await forget('--caller', 'acme')).toMatchObject({ code: 0, stdout: 'Erased 3 conversations.\n' })

  expect(traces(secret)).toEqual([])
  expect(traces(kept).join()).toContain('note.txt')
  expect(await recall(await as('other'), 'same')).toBe(kept)
  // No task is left to say who the caller is, and it must stay confined.
  expect((await cli(dsh, ['reset', 'second', '--yes'])).code).toBe(0)
  expect(await recall(await as('acme', 'abroad'), 'second')).toBe('nothing')
  await dsh.save({ config })
})

test('an erasure is finished after a crash, and so is one that had to wait for the UI', async () => {
  const client = await as('owner')
  const [crashed, opened] = [marker(), marker()]
  await confide(client, dsh.model, 'crashed', crashed)
  await client.send(opened, { contextId: 'opened' })
  const { binding } = await cliJson(dsh, 'history', 'opened')
  await dsh.reload()
  await typeInUi(dsh, binding.sessionId, 'a person was here')
  await until(() => dsh.model.requestsFor('a person was here')[0])
  expect(await forget('opened')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("dsh's UI has opened"),
  })
  await expect((await as('owner')).send('hello', { contextId: 'opened' })).rejects.toThrow()

  // While this reads, the log cannot be emptied, so the erasure is sure to be unfinished at the crash.
  const reader = new DatabaseSync(join(dsh.dataDirectory, 'journal.sqlite'), { readOnly: true })
  reader.exec('begin; select count(*) from facts')
  const command = spawnCli(dsh, ['forget', 'crashed', '--yes'])
  await until(async () => JSON.stringify(await cliJson(dsh, 'history', 'crashed')).includes('erasureBegun'))
  await dsh.kill()
  expect(await command.exited).not.toBe(0)
  reader.close()
  expect(traces(crashed)).not.toEqual([])
  await dsh.start()

  for (const context of ['crashed', 'opened']) {
    await until(async () => (await cliJson(dsh, 'history', context)).facts.at(-1).type === 'erased')
    await expectErased(await as('owner'), context)
  }
  expect([...traces(crashed), ...traces(opened)]).toEqual([])
})

test('a stopped node erases too, and retention erases only what is idle', async () => {
  const client = await as('owner')
  const [secret, idle, kept] = [marker(), marker(), marker()]
  await confide(client, dsh.model, 'offline', secret)
  await confide(client, dsh.model, 'idle', idle)
  await client.send(kept, { contextId: 'recent' })
  await dsh.stop()

  expect((await forget('offline')).code).toBe(0)
  expect(traces(secret)).toEqual([])

  {
    using journal = new DatabaseSync(join(dsh.dataDirectory, 'journal.sqlite'))
    journal.exec(
      `update conversations set active_at = active_at - 3 * 86400000 where summary like '%"idle"%'`,
    )
  }
  await dsh.start({ config: { ...config, store: { conversationRetentionDays: 2 } } })
  const sweep = await until(() => dsh.log.find(({ message }) => message === 'removed idle conversations'))
  expect(sweep.fields.removed).toBe(1)
  expect(traces(idle)).toEqual([])
  for (const context of ['offline', 'idle']) await expectErased(await as('owner'), context)
  expect(await recall(await as('owner'), 'recent')).toBe(kept)
  expect(JSON.stringify(await ui(dsh, 'session.list'))).toContain(kept)
  expect((await cliJson(dsh, 'history', 'idle')).facts).toContainEqual(
    expect.objectContaining({ type: 'erasureBegun', by: 'node' }),
  )
})

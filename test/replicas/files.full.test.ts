/** Two replicas, set up as docs/scaling.md says, with and without its step for shared storage. */
import { execFileSync } from 'node:child_process'
import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { load } from 'js-yaml'
import { beforeAll, expect, test } from 'vitest'
import { REPLICA_PATCH } from '../../src/common/package.ts'
import { cli, cliJson } from '../cli/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { prepareDsh, type Dsh } from '../support/dsh.ts'
import { call, marker, startModel } from '../support/model.ts'
import { startPostgres } from '../support/postgres.ts'

const manual = readFileSync(new URL('../../docs/scaling.md', import.meta.url), 'utf8')
const TOKENS = { OPERATOR_TOKEN: 'the-token-of-the-operator', CI_TOKEN: 'the-token-of-a-default-caller' }

/** The manual's first block in that language, with `storage` for its mount point. */
const block = (language: string, storage: string) =>
  new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(manual)![1]!.replaceAll('/srv/shared', storage)

let postgres: Awaited<ReturnType<typeof startPostgres>>
beforeAll(async () => void (postgres = await startPostgres()))

async function startPair(storageOf: (index: number) => string, { isLinked }: { isLinked: boolean }) {
  const [url, model] = await Promise.all([postgres.createDatabase(), startModel()])
  const start = async (index: number) => {
    const storage = storageOf(index)
    const [{ config }] = load(block('yaml', storage)) as any
    const dsh = await prepareDsh({
      model,
      config: { ...config, server: {}, store: { leaseMs: 5000 } },
      env: { ...TOKENS, A2A_NODE_STORE_SECRET_URL: url },
      flags: ['--patch', REPLICA_PATCH],
    })
    const env = { PATH: process.env.PATH, DSH_HOME: dsh.home }
    if (isLinked) execFileSync('sh', ['-ec', block('sh', storage)], { env })
    await dsh.start()
    return dsh
  }
  const [a, b] = await Promise.all([start(0), start(1)])
  return { a, b, model }
}

const asCi = (dsh: Dsh) => dsh.client({ token: TOKENS.CI_TOKEN })
const asOperator = (dsh: Dsh) => dsh.client({ token: TOKENS.OPERATOR_TOKEN })
const write = (content: string, file_path = 'notes.txt') => call('write', { file_path, content })
const READ = call('read', { file_path: 'notes.txt' })

async function findings(dsh: Dsh, check: string) {
  return (await cliJson(dsh, 'doctor')).findings.filter((finding: any) => finding.check === check)
}

test('on shared storage, conversations go on with their files, whatever the path of each home', async () => {
  const storage = temporaryDirectory()
  const { a, b } = await startPair(
    (index) => {
      const mountPoint = join(temporaryDirectory(), `mount-${index}`)
      symlinkSync(storage, mountPoint)
      return mountPoint
    },
    { isLinked: true },
  )
  const [ours, theirs] = [marker(), marker()]
  await (await asCi(a)).send(write(ours), { contextId: 'ci' })
  await (await asOperator(a)).send(write(theirs), { contextId: 'operator' })

  expect(await findings(a, 'files')).toMatchObject([{ verdict: 'ok', detail: 'shared with 1 other replica' }])
  expect(readdirSync(join(storage, 'workspace'))).toEqual(['notes.txt'])
  await a.stop()

  expect(answerOf(await (await asCi(b)).send(READ, { contextId: 'ci' }))).toContain(ours)
  expect(answerOf(await (await asOperator(b)).send(READ, { contextId: 'operator' }))).toContain(theirs)
})

test('without it, only a conversation that has no files goes on after a failover, and doctor says so', async () => {
  const { a, b, model } = await startPair(() => temporaryDirectory(), { isLinked: false })
  const [first, second] = [await asCi(a), await asCi(b)]
  const [said, written] = [marker(), marker()]
  await first.send(said, { contextId: 'talk' })
  await second.send(write('', 'of-another-conversation.txt'))
  // It is killed in the very turn that wrote the file.
  const held = model.hold()
  const writing = marker()
  model.on(writing, ({ toolResults }) =>
    toolResults.length === 0
      ? { tool: 'write', arguments: { file_path: 'notes.txt', content: written } }
      : { wait: new Promise(() => {}) },
  )
  await first.submit(writing, { contextId: 'work' })
  await first.submit(held.prompt, { contextId: 'talk' })
  const recalling = await first.submit('recall', { contextId: 'talk' })
  const reading = await first.submit(READ, { contextId: 'work' })
  await held.reached()
  await expect.poll(() => model.requestsFor(writing), { timeout: 45_000 }).toHaveLength(2)

  expect(await findings(a, 'files')).toMatchObject([
    { verdict: 'problem', detail: expect.stringContaining(`is not in ${b.home}-workspaces`) },
    { verdict: 'problem', detail: expect.stringContaining('do not share the default workspace') },
  ])
  await a.kill()
  held.release()

  expect(answerOf(await second.settled(recalling.id))).toContain(said)
  const failed = await second.settled(reading.id)
  expect([stateOf(failed), statusTextOf(failed)]).toEqual([
    'failed',
    expect.stringMatching(/^WORKSPACE_UNAVAILABLE: .* gives every replica the same storage/),
  ])
  expect((await cli(b, ['doctor'])).stdout).toContain(
    `work of a2a:ci: its files are not in ${b.home}-workspaces/ci-`,
  )

  cpSync(`${a.home}-workspaces`, `${b.home}-workspaces`, { recursive: true })
  expect(answerOf(await second.send(READ, { contextId: 'work' }))).toContain(written)
})

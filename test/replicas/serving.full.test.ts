import { randomBytes, randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ListTasksRequest } from '@a2a-js/sdk'
import { beforeAll, describe, expect, test } from 'vitest'
import { prepareProfile } from '../../src/cli/start/profile.ts'
import { spawnCli } from '../cli/support.ts'
import { typeInUi, ui } from '../harness/support.ts'
import { client as clientEntry, tokenOf } from '../support/bystander.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, connect, stateOf, statusTextOf, textOf, type Client } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { FREE_PORTS } from '../support/launcher.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import {
  GUEST_TOKEN,
  healthOf,
  replicaOptions,
  startCluster,
  subscribe,
  TOKEN,
  type Cluster,
} from './cluster.ts'

const auth = {
  tokens: [GUEST_TOKEN],
  clients: [{ id: 'operator', token: TOKEN, access: 'full' }, clientEntry('frugal', { maxTokensPerDay: 1 })],
}

let cluster: Cluster
let a: Client, b: Client, c: Client

beforeAll(async () => {
  cluster = await startCluster(() => ({ auth, agent: { contextIdleTtlMs: 1500 } }))
  ;[a, b, c] = await cluster.clients()
})

const allReleased = () => until(async () => (await cluster.sql('select 1 from leases')).length === 0)

describe('any replica serves any request', () => {
  test('a conversation recalls its marker whichever replica is asked', async () => {
    const word = marker()
    const { contextId } = await a.send(word)
    for (const client of [b, c, a]) expect(answerOf(await client.send('recall', { contextId }))).toBe(word)
  })

  test('a large file that one has published', async () => {
    const bytes = randomBytes(4_000_000)
    writeFileSync(join(cluster.cwd, 'large.bin'), bytes)
    const { id } = await a.send(call('publish_artifact', { name: 'large', path: 'large.bin' }))
    const url = (await b.get(id)).artifacts.at(-1)!.parts[0]!.content!.value
    expect(new URL(url).origin).toBe(cluster.replicas[1].url)
    const response = await fetch(url, { headers: { authorization: `Bearer ${TOKEN}` } })
    expect(bytes.equals(await response.bytes())).toBe(true)
  })

  test('an idle conversation is given up, and goes on with its history wherever it is asked next', async () => {
    const contextId = randomUUID()
    const words: string[] = []
    for (const client of [a, b, c, a]) {
      words.push(marker())
      const task = await client.send(`recall ${words.at(-1)}`, { contextId })
      expect(answerOf(task)).toBe(words.join(' '))
      await allReleased()
    }
  })

  test("a confined caller finds its files on the conversation's next owner", async () => {
    const [first, second] = await Promise.all(
      cluster.replicas.map((dsh) => dsh.client({ token: GUEST_TOKEN })),
    )
    const word = marker()
    const { contextId } = await first!.send(call('write', { file_path: 'note.txt', content: word }))
    await allReleased()
    expect(answerOf(await second!.send(call('read', { file_path: 'note.txt' }), { contextId }))).toContain(
      word,
    )
  })

  test('concurrent sends through different replicas run one at a time', async () => {
    const contextId = randomUUID()
    const words = Array.from({ length: 12 }, marker)
    const tasks = await Promise.all(
      words.map((word, n) => [a, b, c][n % 3]!.send(`recall ${word}`, { contextId })),
    )
    // Each turn saw all the turns before it, and so none ran beside another.
    const histories = tasks.map(answerOf).toSorted((x, y) => x.length - y.length)
    const order = histories.at(-1)!.split(' ')
    expect(order.toSorted()).toEqual(words.toSorted())
    expect(histories).toEqual(order.map((_, n) => order.slice(0, n + 1).join(' ')))
  })

  test('tasks run in the order in which they were acknowledged, and each replica lists them', async () => {
    const held = cluster.model.hold()
    const { contextId } = await a.submit(held.prompt)
    const words = Array.from({ length: 6 }, marker)
    for (const [n, word] of words.entries()) await [b, c, a][n % 3]!.submit(word, { contextId })
    held.release()
    expect(answerOf(await c.send('recall', { contextId }))).toBe(words.join(' '))
    for (const { sdk } of [a, b, c]) {
      expect((await sdk.listTasks(ListTasksRequest.fromJSON({ contextId }))).totalSize).toBe(8)
    }
  })

  test.each([
    ['a new conversation', undefined],
    ['a named one', 'named'],
  ])('one message sent to all three at once runs once, in %s', async (_, contextId) => {
    const [word, messageId] = [marker(), randomUUID()]
    const tasks = await Promise.all([a, b, c].map((client) => client.send(word, { messageId, contextId })))
    expect(new Set(tasks.map(({ id }) => id)).size).toBe(1)
    expect(cluster.model.requestsFor(word)).toHaveLength(1)
    await expect(b.send('something else', { messageId, contextId })).rejects.toThrow(/already used/)
  })

  test("a question is answered through another replica, which also passes on the owner's refusals", async () => {
    const asked = await a.send(call('ask_user_question', { questions: [{ id: 'q', question: 'Which?' }] }))
    expect(statusTextOf(await c.get(asked.id))).toBe('Which?')
    const queued = await c.submit('later', { contextId: asked.contextId })
    await expect(b.send('too soon', { taskId: queued.id })).rejects.toThrow(/submitted/)
    expect(stateOf(await b.send('the blue one', { taskId: asked.id }))).toBe('completed')
  })

  test('a task is followed through one replica and cancelled through another', async () => {
    const held = cluster.model.hold({ before: ['so far'] })
    const { id } = await a.submit(held.prompt)
    const request = await held.reached()
    const { lastStatus } = await subscribe(c, id)
    expect(stateOf(await b.cancel(id))).toBe('canceled')
    expect(stateOf(await lastStatus)).toBe('canceled')
    await until(() => request.signal.aborted)
  })

  test("a stream carries another replica's text while the turn is still running", async () => {
    const { contextId } = await a.send('hello')
    const held = cluster.model.hold({ before: ['first '], after: ['second'] })
    let text = ''
    for await (const { payload } of b.stream(held.prompt, { contextId })) {
      if (payload?.$case === 'artifactUpdate') text += textOf(payload.value.artifact!.parts)
      if (text) held.release()
    }
    expect(text).toBe('first second')
  })
})

describe('sessions', () => {
  test("opening a conversation in another replica's UI shows it, and does not harm its running turn", async () => {
    const [owner, other] = cluster.replicas
    const held = cluster.model.hold()
    const task = await a.submit(held.prompt)
    await held.reached()
    const sessionId = await cluster.sessionOf(task)

    expect(JSON.stringify(await ui(other, 'session.history', { sessionId }))).toContain(held.prompt)
    await expect(ui(other, 'session.models', { sessionId })).rejects.toThrow(/can be read here/)
    await expect(typeInUi(other, sessionId, 'intruding')).rejects.toThrow(/can be read here/)
    await ui(owner, 'session.models', { sessionId })

    held.release()
    expect(answerOf(await b.settled(task.id))).toBe('released')
    await allReleased()
    expect(stateOf(await b.send('again', { contextId: task.contextId }))).toBe('completed')
  })

  test("a subagent's session is fenced by its conversation's lease", async () => {
    const [parent, child] = [marker(), marker()]
    const delegate = { tool: 'subagent', arguments: { description: 'work', prompt: child } }
    cluster.model.on(parent, ({ toolResults }) => (toolResults.length > 0 ? 'delegated' : delegate))
    const task = await a.send(parent)
    expect(stateOf(task)).toBe('completed')
    const joined = 'sessions join tasks using (conversation)'
    expect(await cluster.sql(`select 1 from ${joined} where tasks.id = $1`, task.id)).toHaveLength(2)
  })

  test("a person's own session can be read on any replica, and stays with the one that runs it", async () => {
    const [dsh, other] = cluster.replicas
    const { sessionId } = await ui(dsh, 'session.create', { cwd: dsh.workspace })
    const word = marker()
    await typeInUi(dsh, sessionId, word)
    const history = () => ui(other, 'session.history', { sessionId }).then(JSON.stringify, String)
    await expect.poll(history).toContain(`echo: ${word}`)
    await expect(ui(other, 'session.models', { sessionId })).rejects.toThrow(/can be read here/)
    await typeInUi(dsh, sessionId, 'still mine')
    await expect.poll(history).toContain('echo: still mine')
  })

  test('a replica whose sessions would go to files refuses to take work', async () => {
    const dsh = await startDsh({ ...replicaOptions(cluster.url), flags: [], ui: false })
    const health = await healthOf(dsh)
    expect([health.status, await health.text()]).toEqual([503, expect.stringContaining('cordis.replica.yml')])
    await expect((await dsh.client({ token: TOKEN })).send('hello')).rejects.toThrow(/cordis\.replica\.yml/)
    expect(await cluster.sql('select 1 from replicas')).toHaveLength(3)
  })
})

test('a replica whose plugin is reloaded goes on with its conversations', async () => {
  const word = marker()
  const { contextId } = await a.send(word)
  await cluster.replicas[0].reload()
  ;[a] = await cluster.clients()
  expect(answerOf(await a.send('recall', { contextId }))).toBe(word)
})

test("`start` makes a replica when it is given the database's URL", async () => {
  const { id } = await a.send('hello')
  const { config, env } = replicaOptions(cluster.url)
  const home = join(temporaryDirectory(), 'home')
  writeFileSync(prepareProfile(home, { ui: true }), JSON.stringify([{ id: 'a2a-node', config }]))
  const launcher = spawnCli({ home }, ['start', '--demo', ...FREE_PORTS], env)
  const [, url] = await launcher.printed(/^dsh-a2a-node a2a: (\S+)/m)
  const client = await connect(url!, { token: TOKEN })
  expect(answerOf(await client.get(id))).toBe('echo: hello')
  expect(stateOf(await client.send('hello'))).toBe('completed')
})

test('no replica has logged a fault, or the password', () => {
  for (const dsh of cluster.replicas) {
    expect(dsh.faults).toEqual([])
    expect(dsh.output).not.toContain(cluster.postgres.password)
  }
})

test('a budget that was used up on one replica is refused on each, with the time to return', async () => {
  const contextId = randomUUID()
  const token = tokenOf('frugal')
  expect(stateOf(await (await cluster.replicas[0].client({ token })).send('hello', { contextId }))).toBe(
    'completed',
  )

  for (const { url } of cluster.replicas) {
    const message = { messageId: randomUUID(), contextId, role: 'ROLE_USER', parts: [{ text: 'more' }] }
    const response = await fetch(`${url}/message:send`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'a2a-version': '1.0' },
      body: JSON.stringify({ message }),
    })
    expect(response.status).toBe(429)
    expect(await response.text()).toContain('BUDGET_EXCEEDED')
    expect(Number(response.headers.get('retry-after'))).toBeGreaterThan(1)
  }
})

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, beforeEach, expect, test } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { healthOf, LEASE_MS, startCluster, startLoad, subscribe, type Cluster } from './cluster.ts'

let cluster: Cluster
let a: Client, b: Client, c: Client

beforeAll(async () => {
  cluster = await startCluster(() => ({ agent: { sandboxMode: 'danger-full-access' } }))
})

beforeEach(async () => {
  ;[a, b, c] = await cluster.clients()
})

/** A conversation of the first replica's, with a marker in its history, a running task and a queued one. */
async function busyConversation(held = cluster.model.hold({ before: ['so far'] })) {
  const word = marker()
  const { contextId } = await a.send(word)
  const running = await a.submit(held.prompt, { contextId })
  const request = await held.reached()
  const queued = await b.submit('recall', { contextId })
  return { word, contextId, held, request, running, queued }
}

function freeze(...pids: number[]) {
  const thaw = () => pids.splice(0).forEach((pid) => process.kill(pid, 'SIGCONT'))
  cleanUp(thaw)
  for (const pid of pids) process.kill(pid, 'SIGSTOP')
  return thaw
}

const databaseNow = async () =>
  Number((await cluster.sql('select extract(epoch from clock_timestamp()) * 1000 as now'))[0].now)

test("after kill -9 the owner's queue goes on elsewhere within the lease and two seconds", async () => {
  const stopLoad = startLoad(cluster, [a, b, c])
  const { word, contextId, held, running, queued } = await busyConversation()
  const asked = await a.send(call('ask_user_question', { questions: [{ id: 'q', question: 'Which?' }] }))
  const { lastStatus } = await subscribe(c, running.id)

  const killedAt = Date.now()
  await cluster.replicas[0].kill()
  const sentMeanwhile = c.send('recall', { contextId })

  held.release()
  expect(stateOf(await lastStatus)).toBe('completed')
  expect(answerOf(await b.settled(queued.id))).toBe(word)
  const [started] = await cluster.sql(
    "select body from facts where subject = $1 and type = 'turnInterrupted'",
    running.id,
  )
  expect(JSON.parse(started.body).at - killedAt).toBeLessThan(LEASE_MS + 2000)
  expect(answerOf(await sentMeanwhile)).toBe(word)
  expect(stateOf(await b.send('the blue one', { taskId: asked.id }))).toBe('completed')
  await stopLoad(b)
})

test('a replica that is stopped hands over before its lease would have ended', async () => {
  const stopLoad = startLoad(cluster, [a, b, c])
  const { word, held, running, queued } = await busyConversation()
  expect(await cluster.replicas[0].stop()).toBe(0)
  held.release()
  expect(await cluster.sql('select 1 from replicas')).toHaveLength(2)
  expect(answerOf(await b.settled(queued.id))).toBe(word)
  expect(stateOf(await c.get(running.id))).toBe('completed')
  await stopLoad(b)
})

test('an owner frozen past its lease writes nothing when thawed, and runs no further tool', async () => {
  const [owner] = cluster.replicas
  const file = join(cluster.cwd, 'written-by-a-zombie')
  const tool = { tool: 'bash', arguments: { command: `touch ${file}`, description: 'Touch a file' } }
  const { word, contextId, held, running, queued } = await busyConversation(
    cluster.model.hold({ after: ['late text', tool] }),
  )
  const stopLoad = startLoad(cluster, [a, b, c])
  const session = await cluster.sessionOf(running)
  const stored = () =>
    Promise.all([
      cluster.sql('select * from facts where subject = any($1) order by seq', [running.id, queued.id]),
      cluster.sql('select * from session_batches where session = $1 order by first_seq', session),
    ])

  const thaw = freeze(owner.process.child.pid!)
  cluster.model.on(held.prompt, 'continued elsewhere')
  held.release()
  expect(answerOf(await b.settled(queued.id))).toBe(word)
  const before = await stored()
  thaw()
  await until(() => owner.log.some(({ message }) => message.includes('could not renew')))
  await cluster.clients()
  await stopLoad(b)

  expect(await stored()).toEqual(before)
  expect(JSON.stringify(before)).not.toContain('late text')
  expect(existsSync(file)).toBe(false)

  // It takes the conversation back as well as any other replica would.
  await Promise.all(cluster.replicas.slice(1).map((dsh) => dsh.stop()))
  expect(answerOf(await a.send('recall', { contextId }))).toBe(word)
})

test('while PostgreSQL restarts, requests fail clearly; then all that was acknowledged goes on', async () => {
  const stopLoad = startLoad(cluster, [a, b, c])
  const { word, contextId, held, running, queued } = await busyConversation()

  await cluster.postgres.stop()
  for (const client of [a, b, c]) {
    const sentAt = performance.now()
    await expect(client.send('hello')).rejects.toThrow(/PostgreSQL/)
    await expect(client.get(running.id)).rejects.toThrow(/PostgreSQL/)
    // Sooner than any timeout could have ended them.
    expect(performance.now() - sentAt).toBeLessThan(4000)
  }
  await until(async () => (await healthOf(cluster.replicas[1])).status === 503)
  held.release()
  await until(() => cluster.replicas[0].log.some(({ message }) => message.includes('after a fault')))
  await cluster.postgres.start()
  await cluster.clients()

  expect(stateOf(await c.settled(running.id))).toBe('completed')
  expect(answerOf(await c.settled(queued.id))).toBe(word)
  for (const client of [a, b, c]) expect(answerOf(await client.send('recall', { contextId }))).toBe(word)
  await stopLoad(b)
})

test('an owner whose database hangs stops its agent before the lease ends', async () => {
  const { word, held, request, queued } = await busyConversation()
  const abortedAt = new Promise<number>((resolve) =>
    request.signal.addEventListener('abort', () => resolve(Date.now())),
  )
  const backends = await cluster.sql(
    "select pid from pg_stat_activity where application_name = 'dsh-a2a-node'",
  )
  const leaseEndsAt = (await databaseNow()) + LEASE_MS
  const thaw = freeze(cluster.postgres.pid, ...backends.map(({ pid }) => pid))

  expect(await abortedAt).toBeLessThan(leaseEndsAt)
  await expect(b.send('hello')).rejects.toThrow(/PostgreSQL/)
  thaw()
  held.release()
  await cluster.clients()
  expect(answerOf(await c.settled(queued.id))).toBe(word)
})

test('a replica that starts before PostgreSQL waits for it', async () => {
  const [dsh] = cluster.replicas
  await dsh.stop()
  await cluster.postgres.stop()
  const started = dsh.start()
  await dsh.process.printed(/waiting for the database: PostgreSQL cannot be reached/)
  expect(await dsh.stop()).toBe(0)
  await started.catch(() => 'it was stopped while it waited')

  const startedAgain = dsh.start()
  await dsh.process.printed(/waiting for the database/)
  await cluster.postgres.start()
  await startedAgain
  const [client] = await cluster.clients()
  expect(answerOf(await client.send('hello'))).toBe('echo: hello')
})

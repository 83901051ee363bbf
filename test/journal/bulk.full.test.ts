/** Large bytes cost no memory until they are asked for, and go wherever the journal goes. */
import { hash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { request, type IncomingMessage } from 'node:http'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { buffer } from 'node:stream/consumers'
import { GetTaskRequest } from '@a2a-js/sdk'
import { beforeAll, describe, expect, test } from 'vitest'
import { moveToPostgres } from '../../src/journal/postgres/move.ts'
import { wholeTask } from '../../src/runtime/whole-task.ts'
import { cli } from '../cli/support.ts'
import { openStore } from '../operator/support.ts'
import { replicaOptions } from '../replicas/cluster.ts'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { query, startPostgres, type PostgresServer } from '../support/postgres.ts'
import { runProgram } from '../support/program.ts'

const MIB = 2 ** 20
const digest = (data: string | Uint8Array) => hash('sha256', data)
const journalIn = (home: string) => join(home, 'a2a-node/journal.sqlite')
let postgres: PostgresServer

beforeAll(async () => {
  postgres = await startPostgres()
})

/** Resolves once the first event has come. The stream then stays open, and is read. */
async function subscribe(url: string, id: string) {
  const headers = { authorization: `Bearer ${tokenOf('alice')}`, 'a2a-version': '1.0' }
  const sent = request(url, { method: 'POST', headers, agent: false })
  cleanUp(() => sent.destroy())
  sent.end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SubscribeToTask', params: { id } }))
  const [response] = (await once(sent, 'response')) as [IncomingMessage]
  expect(response.headers['content-type']).toBe('text/event-stream')
  let tail = ''
  const ended = once(response.setEncoding('utf8'), 'end').then(() => tail)
  await new Promise<void>((resolve) =>
    response.on('data', (text: string) => {
      tail = (tail + text).slice(-1000)
      if (tail.endsWith('\n\n')) resolve()
    }),
  )
  ended.catch(() => {})
  return { ended }
}

describe.each(['SQLite', 'PostgreSQL'])('%s', (store) => {
  const newUrl = async () => (store === 'SQLite' ? null : postgres.createDatabase())

  // The smaller file is in each stream's first event, and must be let go once that is sent.
  const sizes = store === 'SQLite' ? [6e6, 380e3] : [6e6]
  test.each(sizes)(
    'streams on a task with a file of %i bytes fit in a small heap, and the file comes back whole',
    async (size) => {
      const url = await newUrl()
      const config = { auth: { clients: [client('alice'), BYSTANDER] } }
      const options = url ? replicaOptions(url, config) : { config, env: {} }
      const dsh = await startDsh({ ...options, env: { ...options.env, ...SMALL_HEAP } })
      const alice = await dsh.client({ token: tokenOf('alice') })
      const [file, hold] = [randomBytes(size), dsh.model.hold()]
      const parts = [{ text: hold.prompt }, { raw: file.toString('base64'), filename: 'large.bin' }]
      const { id } = await alice.submit('', { parts })
      await hold.reached()

      await besideBystander(dsh, async () => {
        const streams = []
        while (streams.length < 900) streams.push(await subscribe(dsh.url, id))
        hold.release()
        for (const { ended } of streams) expect(await ended).toContain('TASK_STATE_COMPLETED')
      })
      const task = await alice.sdk.getTask(GetTaskRequest.fromJSON({ id, historyLength: 1 }))
      expect(stateOf(task)).toBe('completed')
      expect(digest(task.history[0]!.parts[1]!.content!.value as Buffer)).toBe(digest(file))
    },
  )

  test('a blob follows backup and restore', async () => {
    const [url, otherUrl] = [await newUrl(), await newUrl()]
    const original = await openStore({ url })
    const { expectWhole } = await fill(original)
    await original.close()
    const [backup, home] = [temporaryDirectory(), temporaryDirectory()]
    await cli(original, ['backup', backup], { env: { A2A_NODE_STORE_SECRET_URL: url ?? undefined } })
    await cli({ home }, ['restore', backup], { env: { A2A_NODE_STORE_SECRET_URL: otherUrl ?? undefined } })
    await expectWhole(await openStore({ home, url: otherUrl }))
  })

  test('a stream is written, read and removed in less memory than it has bytes, while others commit', async () => {
    const url = await newUrl()
    const { home, addTask, close } = await openStore({ url })
    const { id } = await addTask({ state: 'working' })
    await close()
    const script = new URL('stream-blob.ts', import.meta.url).pathname
    const mebibytes = process.env.SOAK ? 1100 : 300
    const program = runProgram(process.execPath, [script, home, id, String(mebibytes), url ?? ''])
    await program.exited
    expect(program.stderr).toBe('')
    const { written, read, otherCommits, growthMiB } = JSON.parse(program.stdout)
    expect(read).toBe(written)
    expect(otherCommits).toBeGreaterThan(mebibytes / 2)
    expect(growthMiB).toBeLessThan(250)
  }, 300_000)
})

/** Stores a large message and a streamed blob. */
async function fill({ journal, addTask }: Awaited<ReturnType<typeof openStore>>) {
  const [text, bytes] = [randomBytes(MIB).toString('base64'), randomBytes(2 * MIB + 1)]
  const { id } = await addTask({ state: 'working', text })
  const blob = await journal.blobs.write(id, [bytes])
  async function expectWhole({ journal: { tasks, blobs } }) {
    const { history } = await wholeTask(tasks, await tasks.get(id))
    expect(digest((history[0] as any).message.parts[0].text)).toBe(digest(text))
    expect(digest(await buffer(blobs.read(blob)))).toBe(digest(bytes))
  }
  return { id, text, expectWhole }
}

test('a blob follows a move, and is stored once, outside the facts', async () => {
  const [store, url] = [await openStore(), await postgres.createDatabase()]
  const { text, expectWhole } = await fill(store)
  await store.close()
  await moveToPostgres(journalIn(store.home), (async function* () {})(), url, () => {})
  await expectWhole(await openStore({ url }))
  const sizes =
    'select (select sum(length(body)) from facts)::int as facts, sum(length(data))::int as blobs from blob_chunks'
  const [{ facts, blobs }] = await query(url, sizes)
  expect(facts).toBeLessThan(2000)
  expect(blobs - text.length - 2 * MIB).toBeLessThan(1000)
})

test('a sweep deletes what a crash left half written, once its task has ended', async () => {
  const { journal, home, addTask, node } = await openStore()
  const { id } = await addTask({ state: 'submitted' })
  await journal.blobs.write(id, [randomBytes(3 * MIB)])
  using database = new DatabaseSync(journalIn(home))
  database.exec("update blobs set state = 'writing'")
  await node.cancel({ taskId: id })
  await journal.blobs.sweep()
  expect(database.prepare('select name from blobs union all select name from blob_chunks').all()).toEqual([])
})

test('a fact of format 1 with its bytes inside is followed without them, and read whole', async () => {
  const { journal, home, addTask } = await openStore()
  const { id } = await addTask()
  const raw = randomBytes(MIB).toString('base64')
  using database = new DatabaseSync(journalIn(home))
  const inline =
    "update facts set format = 1, body = json_set(body, '$.message.parts[0]', json(?)) where type = 'messageReceived'"
  database.prepare(inline).run(JSON.stringify({ raw }))

  const task = (await journal.tasks.get(id))!
  expect(JSON.stringify(task).length).toBeLessThan(2000)
  const message = { messageId: id, parts: [{ raw }] }
  expect((await wholeTask(journal.tasks, task)).history).toEqual([{ from: 'caller', message }])
  expect(await journal.tasks.lastMessage(id)).toEqual(message)
})

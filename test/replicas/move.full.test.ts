import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { ui } from '../harness/support.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { prepareDsh, startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { query, startPostgres, type PostgresServer } from '../support/postgres.ts'
import { sessionFiles } from '../support/sessions.ts'
import { healthOf, replicaOptions } from './cluster.ts'

let postgres: PostgresServer

beforeAll(async () => {
  postgres = await startPostgres()
})

async function command(name: string, dsh: Dsh, url?: string) {
  const { code, stdout, stderr } = await cli(dsh, [name], { env: { A2A_NODE_STORE_SECRET_URL: url } })
  return { code, output: stdout + stderr }
}

const tablesIn = (url: string) => query(url, "select 1 from pg_tables where schemaname = 'public'")

test('a node that was killed mid-turn is moved, and a new replica goes on with all its work', async () => {
  const [dsh, url] = await Promise.all([startDsh(), postgres.createDatabase()])
  const { model } = dsh
  const client = await dsh.client()
  const [word, messageId] = [marker(), randomUUID()]
  const text = `${word} \0 中文`
  model.on(
    word,
    Array.from({ length: 1200 }, () => 'chunk '),
  )
  const first = await client.send(text, { messageId })
  const asked = await client.send(call('ask_user_question', { questions: [{ id: 'q', question: 'Which?' }] }))
  const held = model.hold()
  const running = await client.submit(held.prompt, { contextId: first.contextId })
  const queued = await client.submit('recall', { contextId: first.contextId })
  await held.reached()

  expect(await command('move', dsh, url)).toEqual({
    code: 1,
    output: expect.stringContaining('another node'),
  })
  await dsh.kill()
  held.release()
  const { code, output } = await command('move', dsh, url)
  expect(output).toContain('Moved 2 conversations, 4 tasks and 2 sessions, and verified the copy')
  expect(code).toBe(0)
  expect((await command('tasks', dsh, url)).output).toContain(queued.id)

  await dsh.start()
  expect(await (await healthOf(dsh)).text()).toContain('is missing')
  await dsh.stop()

  const options = replicaOptions(url, {
    auth: { clients: [{ id: 'operator', token: dsh.token, access: 'full' }] },
  })
  const replica = await prepareDsh({ model, ...options })
  await Promise.all([replica.start(), dsh.start(options)])
  const [moved, original] = await Promise.all([replica, dsh].map((each) => each.client({ token: dsh.token })))
  expect(answerOf(await moved!.settled(queued.id))).toBe(word)
  expect(answerOf(await moved!.get(running.id))).toBe('released')
  expect(await moved!.send(text, { messageId })).toEqual(first)
  expect(stateOf(await original!.send('the blue one', { taskId: asked.id }))).toBe('completed')
  expect((await ui(replica, 'session.list')).items).toHaveLength(2)
})

test('a move that cannot be whole changes nothing, and can be made once that is mended', async () => {
  const [dsh, url] = await Promise.all([startDsh({ ui: false }), postgres.createDatabase()])
  await (await dsh.client()).send('hello')
  await dsh.stop()
  const [log] = sessionFiles(dsh)
  const whole = readFileSync(log!)
  const refusal = (text: string, code = 1) => ({ code, output: expect.stringContaining(text) })

  expect(await command('move', dsh)).toEqual(refusal('A2A_NODE_STORE_SECRET_URL', 2))
  writeFileSync(log!, 'garbage')
  expect(await command('move', dsh, url)).toEqual(refusal(`${log} cannot be read`))
  rmSync(log!)
  expect(await command('move', dsh, url)).toEqual(refusal('Restore the sessions'))
  expect(await tablesIn(url)).toEqual([])

  writeFileSync(log!, whole)
  const taken = await postgres.createDatabase()
  await query(taken, 'create table journal (id text)')
  expect(await command('move', dsh, taken)).toEqual(refusal('already holds a journal'))
  expect((await command('move', dsh, url)).code).toBe(0)
  expect(await command('move', dsh, url)).toEqual(refusal('no journal to move', 2))
})

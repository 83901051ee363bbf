import { cpSync, renameSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { remoteControl } from '../../src/cli/socket-client.ts'
import { prepareDsh, startDsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { sessionFiles } from '../support/sessions.ts'
import { cli, cliJson, spawnCli } from './support.ts'

const ASK = call('ask_user_question', { questions: [{ id: 'colour', question: 'Which colour?' }] })

let dsh
/** The same socket without a process for each call, for arranging and checking. */
let node

beforeAll(async () => {
  dsh = await startDsh()
  node = remoteControl(join(dsh.home, 'a2a-node-control/socket'))
})

async function settle(text, contextId) {
  const { taskId } = await node.send({ text, contextId })
  await node.watch({ taskId })
  return node.task({ taskId })
}

describe('send', () => {
  test('streams the answer, and gives a pipe only what stands at the end', async () => {
    const held = dsh.model.hold({ before: ['first half, '], after: ['second half'] })
    const sending = spawnCli(dsh, ['send', held.prompt])
    await sending.printed(/first half/)
    expect(sending.stdout).toBe('')
    held.release()
    expect(await sending.exited).toBe(0)
    expect(sending.stdout).toBe('first half, second half\n')
    expect(sending.stderr).toMatch(/Continue with: dsh-a2a-node send --context \S+/)
  })

  test('continues a conversation, with a message from standard input', async () => {
    const secret = marker()
    await settle(secret, 'memory')
    expect((await cli(dsh, ['send', '-c', 'memory'], { input: 'recall\n' })).stdout).toBe(`${secret}\n`)
  })

  test('leaves a question waiting when there is nobody to ask, and can answer it later', async () => {
    const asked = await cli(dsh, ['send', ASK])
    expect(asked.code).toBe(4)
    const [, taskId] = /--task (\S+)/.exec(asked.stderr)!
    expect(await cliJson(dsh, 'send', '--task', taskId, 'ochre')).toMatchObject({
      state: 'completed',
      answer: expect.stringContaining('ochre'),
    })
  })

  test('cancels its task on Ctrl-C', async () => {
    const sending = spawnCli(dsh, ['send', '-c', 'interrupted', dsh.model.hold({ before: ['begun'] }).prompt])
    await sending.printed(/begun/)
    expect(await sending.kill('SIGINT')).toBe(130)
    expect((await node.tasks({ contextId: 'interrupted' })).tasks).toMatchObject([{ state: 'canceled' }])
  })
})

test('status, tasks, history and cancel show and stop a task that is running', async () => {
  const held = dsh.model.hold()
  const { taskId } = await node.send({ text: `${held.prompt} \u001B[2J`, contextId: 'busy' })
  await held.reached()

  const [status, tasks, history] = await Promise.all(
    [['status'], ['tasks', '--state', 'working'], ['history', 'busy']].map((args) => cli(dsh, args)),
  )
  expect(status).toMatchObject({ code: 0, stdout: expect.stringMatching(/Slots +1 of 4 in use/) })
  expect(status.stdout).toContain(`listening, ${dsh.url}`)
  expect(tasks.stdout).toMatch(new RegExp(`\n${taskId} +working +operator +busy`))
  expect(history.stdout).toMatch(/taskAccepted.*\n.*messageReceived +hold.*\n.*workStarted/)
  expect(history.stdout).not.toContain('\u001B')

  expect(await cliJson(dsh, 'cancel', taskId)).toMatchObject({ id: taskId, state: 'canceled' })
})

test('doctor names a conversation whose session is gone, and only a confirmed reset replaces it', async () => {
  const { sessionId, conversationKey } = await settle(marker(), 'lost')
  const session = dirname(sessionFiles(dsh).find((file) => file.includes(sessionId))!)
  renameSync(session, join(dsh.root, 'taken-away'))
  expect((await settle('recall', 'lost')).failure.code).toBe('A2A_HISTORY_UNAVAILABLE')

  const [doctor, unconfirmed] = await Promise.all([cli(dsh, ['doctor']), cli(dsh, ['reset', 'lost'])])
  expect(doctor.code).toBe(1)
  expect(doctor.stdout.match(/^problem.*/gm)).toEqual([
    'problem  bindings  lost of operator: its session is missing',
  ])
  expect(doctor.stdout).toContain(`dsh-a2a-node reset ${conversationKey}`)
  expect(doctor.stdout).toMatch(/ok +host +dsh \S+, with the tested pins/)
  expect(unconfirmed.code).toBe(2)
  expect((await node.timeline({ conversationKey })).binding.sessionId).toBe(sessionId)

  expect((await cli(dsh, ['reset', 'lost', '--yes'])).code).toBe(0)
  expect((await settle('recall', 'lost')).answer).toBe('nothing')
  expect((await node.timeline({ conversationKey })).facts).toContainEqual(
    expect.objectContaining({ type: 'sessionBound', detail: expect.stringContaining('(reset)') }),
  )
  expect((await node.checkBindings({})).broken).toEqual([])
})

test('a backup taken beside a busy node recalls in another home', async () => {
  const secret = marker()
  await settle(secret, 'kept')
  const held = dsh.model.hold()
  await node.send({ text: held.prompt, contextId: 'mid-turn' })
  await held.reached()

  const restored = await prepareDsh({ model: dsh.model })
  const copy = join(restored.root, 'backup')
  expect(await cliJson(dsh, 'backup', copy)).toEqual({ directory: copy, incomplete: [] })
  held.release()
  expect(statSync(copy).mode & 0o777).toBe(0o700)
  cpSync(copy, restored.home, { recursive: true })
  await restored.start()

  expect((await cli(restored, ['send', '-c', 'kept', 'recall'])).stdout).toBe(`${secret}\n`)
  expect(restored.token).toBe(dsh.token)
  expect(dsh.model.requestsFor(held.prompt)).toHaveLength(1)
})

test('metrics count the tasks, for a caller with a token only', async () => {
  const scrape = (token) => fetch(`${dsh.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })
  await (await dsh.client()).send('counted')
  const metrics = await (await scrape(dsh.token)).text()
  const { completed } = (await node.status()).tasks
  expect(metrics).toContain(
    'a2a_node_tasks_accepted_total{door="a2a",agent="default",caller="a2a:operator"} 1\n',
  )
  expect(metrics).toContain(`a2a_node_task_duration_seconds_count{agent="default"} ${completed}\n`)
  expect(metrics).toContain('a2a_node_up 1\n')
  expect((await scrape('wrong')).status).toBe(401)
})

test('the socket lies in a directory that only its owner can enter, and checks what it is sent', async () => {
  expect(statSync(join(dsh.home, 'a2a-node-control')).mode & 0o777).toBe(0o700)
  await expect(node.toString()).rejects.toThrow('has no command toString')
  await expect(node.tasks({ limit: 1e6 })).rejects.toThrow(/^limit: /)
  await expect(node.send({ text: ' ' })).rejects.toThrow('text: must not be empty')
  await expect(node.send({ text: 'x'.repeat(9_000_000) })).rejects.toThrow('limits.maxRequestBytes')
  await expect(node.reconnect()).rejects.toThrow('the hub door is off')
})

test('send says where its task is if the node dies under it', async () => {
  const sending = spawnCli(dsh, ['send', dsh.model.hold({ before: ['begun'] }).prompt])
  await sending.printed(/begun/)
  await dsh.kill()
  expect(await sending.exited).toBe(3)
  const [, taskId] = /^The task is stored.* tasks (\S+)/m.exec(sending.stderr)!
  expect(await cliJson(dsh, 'tasks', taskId)).toMatchObject({ state: 'working', answer: 'begun' })
})

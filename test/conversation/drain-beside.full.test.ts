/** A drain while a turn has other work beside it: a background command, a subagent, or a program that is half run. */
import { beforeAll, expect, test } from 'vitest'
import { cli, spawnCli } from '../cli/support.ts'
import { answerOf, connect, stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { until } from '../support/wait.ts'
import { bash, ledgerTask, NEEDS_APPROVAL } from './steps.ts'

const POSTPONED = 'the node had to pause'

let dsh: Dsh

beforeAll(async () => {
  dsh = await startDsh({
    config: { agent: { drainTimeoutMs: 500 }, agents: [{ id: 'coder', preset: 'code' }] },
  })
})

const drainWaitsFor = (id: string) =>
  until(() => dsh.log.find(({ message, fields }) => /drain waits/.test(message) && fields.taskId === id))

test('a turn pauses beside a command that never ends, and after the restart is told that it did', async () => {
  const { promise: wait, resolve: release } = Promise.withResolvers<void>()
  const task = ledgerTask(dsh, (append, { toolResults, transcript }) => {
    if (transcript.includes('were cut off')) return transcript
    if (toolResults.length === 0) return bash(`${append('serve')}; sleep 600`, { run_in_background: true })
    return [{ wait }, { tool: 'job_list', arguments: {} }]
  })
  const { id } = await (await dsh.client()).submit(task.prompt)
  await until(() => task.lines().length > 0 && task.requests()[1])
  const drained = cli(dsh, ['drain'])
  expect((await drainWaitsFor(id)).fields.waitsFor).toContain('beside bash in the background')
  release()
  expect((await drained).code).toBe(0)
  expect(task.requests()).toHaveLength(2)

  await dsh.restart()
  const ended = await (await dsh.client()).settled(id)
  expect(stateOf(ended)).toBe('completed')
  expect(answerOf(ended)).toMatch(/were cut off.*bash \(in the background\)/)
  expect(task.lines()).toEqual(['serve'])
})

test('an approval within run_code is taken back, and asked again after the restart', async () => {
  const program = (...calls: { arguments: object }[]) => ({
    tool: 'run_code',
    arguments: {
      description: 'Work',
      code: calls.map((call) => `await tools.bash(${JSON.stringify(call.arguments)})`).join('\n'),
    },
  })
  const task = ledgerTask(dsh, (append, { transcript }) => {
    const approved = bash(append('approved'), NEEDS_APPROVAL)
    if (!transcript.includes(POSTPONED)) return program(bash(append('first')), approved)
    return task.lines().includes('approved') ? 'done' : program(approved)
  })
  const coder = () => connect(`${dsh.url.replace(/\/$/, '')}/agents/coder/`, { token: dsh.token })
  const { id } = await (await coder()).send(task.prompt)
  expect((await cli(dsh, ['drain'])).code).toBe(0)
  expect(stateOf(await (await coder()).get(id))).toBe('working')

  await dsh.restart()
  expect(stateOf(await (await coder()).settled(id))).toBe('input-required')
  expect(task.lines()).toEqual(['first'])
  expect(answerOf(await (await coder()).send('yes', { taskId: id }))).toBe('done')
  expect(task.lines()).toEqual(['first', 'approved'])
})

test('a drain says that it waits for a subagent, and does not wait for the approval beside it', async () => {
  const child = dsh.model.hold({ after: ['what the subagent found'] })
  const task = ledgerTask(dsh, (append, { toolResults }) =>
    toolResults.length === 0
      ? { tool: 'subagent', arguments: { description: 'work', prompt: child.prompt } }
      : bash(append('unasked'), NEEDS_APPROVAL),
  )
  dsh.model.on('what the subagent found', ({ transcript }) => transcript)
  const parked = await (await dsh.client()).send(task.prompt)
  expect(stateOf(parked)).toBe('input-required')
  const drain = spawnCli(dsh, ['drain'])
  await drain.printed(RegExp(`Task ${parked.id} still waits for a subagent`))
  child.release()
  expect(await drain.exited).toBe(0)
  expect(task.requests()).toHaveLength(2)

  await dsh.restart()
  const answer = answerOf(await (await dsh.client()).settled(parked.id))
  expect(answer).toContain(POSTPONED)
  expect(task.lines()).toEqual([])
})

/** Turns that wait, or that a running dsh drops, on a node that may keep one agent. */
import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { agentWatcher } from '../support/sessions.ts'
import { until } from '../support/wait.ts'
import { bash, ledgerTask, NEEDS_APPROVAL } from './steps.ts'

const NEVER = { wait: new Promise(() => {}) }

let dsh: Dsh

beforeAll(async () => {
  dsh = await startDsh({ config: { agent: { maxLiveAgents: 1 } }, patch: [agentWatcher()] })
})

test('parked approvals give their agents up, and each yes still runs its call once', async () => {
  const client = await dsh.client()
  const failingEdit = { tool: 'edit', arguments: { file_path: 'missing', old_string: 'a', new_string: 'b' } }
  const tasks = Array.from({ length: 5 }, () =>
    ledgerTask(dsh, (append, { toolResults }) =>
      toolResults.length > 0 ? 'done' : [failingEdit, bash(append('ran'), NEEDS_APPROVAL)],
    ),
  )
  const parked = await Promise.all(tasks.map(({ prompt }) => client.send(prompt)))
  expect(parked.map(stateOf)).toEqual(tasks.map(() => 'input-required'))
  await until(() => dsh.process.stdout.match(/^agent closed/gm)?.length === 4)

  const answered = await Promise.all(parked.map(({ id }) => client.send('yes', { taskId: id })))
  expect(answered.map(answerOf)).toEqual(tasks.map(() => 'done'))
  expect(tasks.map(({ lines }) => lines())).toEqual(tasks.map(() => ['ran']))
})

test('a subagent that was at work fails its task, and one that had reported does not', async () => {
  const client = await dsh.client()
  const delegating = async (child: ReturnType<typeof dsh.model.hold>) => {
    const subagent = { tool: 'subagent', arguments: { description: 'work', prompt: child.prompt } }
    const { prompt } = ledgerTask(dsh, (_, { toolResults }) =>
      toolResults.length > 0 ? 'waiting' : subagent,
    )
    const { id } = await client.submit(prompt)
    await until(async () => answerOf(await client.get(id)) === 'waiting')
    await child.reached()
    return id
  }
  const [working, reporting] = [dsh.model.hold(), dsh.model.hold({ after: ['the result'] })]
  const ids = [await delegating(working), await delegating(reporting)]
  dsh.model.on('the result', () => (dsh.model.requestsFor('the result').length === 1 ? NEVER : 'summed up'))
  reporting.release()
  await until(() => dsh.model.requestsFor('the result')[0])

  await dsh.reload()
  const [failed, completed] = await Promise.all(ids.map((await dsh.client()).settled))
  expect(statusTextOf(failed!)).toMatch(/^node restarted while a call of subagent/)
  expect(answerOf(completed!)).toBe('summed up')
})

test('an approval beside a background command holds up no drain, and outlasts the restart', async () => {
  const task = ledgerTask(dsh, (append, { toolResults, transcript }) => {
    if (toolResults.length === 0) return bash(`${append('serve')}; sleep 600`, { run_in_background: true })
    return toolResults.length === 1 ? bash(append('approved'), NEEDS_APPROVAL) : transcript
  })
  const parked = await (await dsh.client()).send(task.prompt)
  expect(stateOf(parked)).toBe('input-required')
  await until(() => task.lines().length > 0)
  expect((await cli(dsh, ['drain'])).code).toBe(0)

  await dsh.restart()
  const answered = await (await dsh.client()).send('yes', { taskId: parked.id })
  expect(answerOf(answered)).toMatch(/were cut off.*bash \(in the background\)/)
  expect(task.lines()).toEqual(['serve', 'approved'])
})

test('a call that the model makes during a drain is held back, and runs once after kill -9', async () => {
  const { promise: wait, resolve: release } = Promise.withResolvers<void>()
  const task = ledgerTask(dsh, (append, { toolResults }) =>
    toolResults.length > 0 ? 'done' : [{ wait }, bash(append('one')), bash(append('two'))],
  )
  const { id } = await (await dsh.client()).submit(task.prompt)
  await until(() => task.requests()[0])
  const drained = cli(dsh, ['drain'])
  await until(async () => (await fetch(new URL('/healthz', dsh.url))).status === 503)
  release()
  expect((await drained).code).toBe(0)
  expect(task.lines()).toEqual([])

  await dsh.kill()
  await dsh.start()
  expect(answerOf(await (await dsh.client()).settled(id))).toBe('done')
  expect(task.lines()).toEqual(['one', 'two'])
})

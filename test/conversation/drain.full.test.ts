/** Stopping a node on purpose: by `drain`, and by a signal to `start`. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, cliJson, spawnCli } from '../cli/support.ts'
import { startCluster } from '../hub/support/cluster.ts'
import { startLocalHub } from '../hub/support/hubs.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, connect, stateOf, statusTextOf } from '../support/client.ts'
import { FREE_PORTS } from '../support/launcher.ts'
import { startModel } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { bash, ledgerTask } from './steps.ts'

/** Two commands, the first of which runs until the test lets it end. */
function twoSteps(dsh) {
  const task = ledgerTask(dsh, (append, { transcript }) => {
    if (!transcript.includes('first ran'))
      return bash(`${append('one')}; until [ -e ${gate} ]; do sleep 0.1; done; echo first ran`)
    return transcript.includes('second ran') ? 'done' : bash(`${append('two')}; echo second ran`)
  })
  const gate = join(dsh.workspace, `${task.prompt}.gate`)
  return {
    ...task,
    running: () => until(() => task.lines().length > 0),
    finish: () => writeFileSync(gate, ''),
  }
}

test('a drain waits for the running tool, starts nothing, leaves the hub, and can be cancelled or followed by a restart', async () => {
  const { dsh, rejoined } = await startCluster(await startLocalHub())
  for (const goOn of [() => cli(dsh, ['drain', '--cancel']), () => dsh.restart()]) {
    const client = await dsh.client()
    const steps = twoSteps(dsh)
    const task = await client.submit(steps.prompt)
    await steps.running()

    const drain = spawnCli(dsh, ['drain'])
    await until(async () => (await fetch(new URL('/healthz', dsh.url))).status === 503)
    expect(await cliJson(dsh, 'status')).toMatchObject({ state: 'draining', hub: { state: 'waiting' } })
    const late = await client.submit('sent meanwhile')
    expect(drain.running).toBe(true)

    steps.finish()
    expect(await drain.exited).toBe(0)
    expect((await cli(dsh, ['doctor'])).stdout).toContain('drain --cancel')
    expect(steps.lines()).toEqual(['one'])
    expect(stateOf(await client.get(late.id))).toBe('submitted')

    await rejoined(goOn)
    const after = await dsh.client()
    expect(answerOf(await after.settled(task.id))).toBe('done')
    expect(answerOf(await after.settled(late.id))).toBe('echo: sent meanwhile')
    expect(steps.lines()).toEqual(['one', 'two'])
  }
  await dsh.stop()
  expect(await cli(dsh, ['drain'])).toMatchObject({ code: 0, stdout: 'The node is not running.\n' })
})

async function launched() {
  const model = await startModel()
  const home = join(temporaryDirectory(), 'home')
  const node = { home, model, workspace: `${home}-workspaces/default` }
  async function start() {
    const env = { DEEPSEEK_API_KEY: 'offline', DEEPSEEK_BASE_URL: model.url }
    const launcher = spawnCli(node, ['start', ...FREE_PORTS], env)
    await launcher.printed(/is running/)
    const [, url] = await launcher.printed(/^dsh-a2a-node a2a: (\S+)/m)
    const token = readFileSync(join(home, 'a2a-node/token'), 'utf8').trim()
    return { launcher, url: url!, client: await connect(url!, { token }) }
  }
  const { launcher, url, client } = await start()
  const steps = twoSteps(node)
  const task = await client.submit(steps.prompt)
  await steps.running()
  return { launcher, url, steps, task, start }
}

test('Ctrl-C lets the running tool finish, and the next start completes the task', async () => {
  const { launcher, url, steps, task, start } = await launched()
  // A terminal signals the whole process group.
  process.kill(-launcher.child.pid!, 'SIGINT')
  await until(async () => (await fetch(new URL('/healthz', url))).status === 503)
  steps.finish()
  expect(await launcher.exited).toBe(0)
  expect(steps.lines()).toEqual(['one'])

  expect(answerOf(await (await start()).client.settled(task.id))).toBe('done')
  expect(steps.lines()).toEqual(['one', 'two'])
})

test('a second signal stops the node at once, and the task names the call that it cut off', async () => {
  const { launcher, task, start } = await launched()
  void launcher.kill('SIGTERM')
  await launcher.printed(/the node is draining/)
  expect(await launcher.kill('SIGTERM')).toBe(0)
  expect(launcher.output).not.toContain('drainTimeoutMs')

  const next = await start()
  expect(statusTextOf(await next.client.settled(task.id))).toMatch(/node restarted.*bash/)

  // dsh holds the launcher's stderr open, so this also waits for dsh to die with it.
  await next.launcher.kill('SIGKILL')
  await expect(fetch(next.url)).rejects.toThrow('fetch failed')
})

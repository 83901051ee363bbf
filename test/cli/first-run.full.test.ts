/** What `npm start` runs. The install tests run it on a fresh clone too. */
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cliJson } from './support.ts'
import { busyPort } from '../support/busy-port.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { FREE_PORTS, pasteCurlLine } from '../support/launcher.ts'
import { startModel } from '../support/model.ts'
import { CLI, runProgram, runToEnd } from '../support/program.ts'

function start(args, { home = join(temporaryDirectory(), "Zoë's home"), ...options }: any = {}) {
  return { home, launcher: runProgram(process.execPath, [CLI, 'start', '--home', home, ...args], options) }
}

test('without an API key, the pasted curl line gets a demo answer, and a second paste continues it', async () => {
  const { home, launcher } = start(FREE_PORTS)
  const first = await pasteCurlLine(launcher)
  expect(first.status.state).toBe('TASK_STATE_COMPLETED')
  expect(first.artifacts[0].parts[0].text).toContain('offline demo model')
  expect((await pasteCurlLine(launcher)).artifacts[0].parts[0].text).toContain('Earlier in this conversation')

  expect(launcher.stdout).toContain('DEEPSEEK_API_KEY is not set')
  const [, uiUrl] = await launcher.printed(/Web UI +(\S+)/)
  expect((await fetch(uiUrl)).status).toBe(200)
  expect(statSync(join(home, 'a2a-node/token')).mode & 0o777).toBe(0o600)
  expect(await launcher.kill('SIGTERM')).toBe(0)
})

test('with no hub configured it joins a local one, where the pasted line dispatches a task', async () => {
  const { launcher } = start(FREE_PORTS)
  const [line, url] = await launcher.printed(/curl -sSN (\S+).*\n/)
  await launcher.printed(/joined the hub/)
  const events = (await runToEnd('bash', ['-c', line])).trim().split('\n')
  expect(JSON.parse(events.at(-1)).data.finalResponse).toContain('You said: “Hello”')
  expect((await fetch(url, { method: 'POST', body: '{"prompt":"Hello"}' })).status).toBe(401)
  expect(await launcher.kill('SIGTERM')).toBe(0)
})

test("with an API key it uses that model, and the agent works beside dsh's home", async () => {
  const model = await startModel(({ toolResults }) =>
    toolResults.length > 0 ? 'written' : { tool: 'write', arguments: { file_path: 'note.txt', content: '' } },
  )
  const { home, launcher } = start(FREE_PORTS, {
    env: { DEEPSEEK_API_KEY: 'offline', DEEPSEEK_BASE_URL: model.url },
  })
  expect((await pasteCurlLine(launcher)).artifacts[0].parts[0].text).toBe('written')
  expect(existsSync(`${home}-workspaces/default/note.txt`)).toBe(true)
  expect(launcher.stdout).not.toContain('demo model')
})

test('it imports the bindings that lie where it was run, and refuses a second start in its home', async () => {
  const cwd = temporaryDirectory()
  const key = 'a'.repeat(64)
  const binding = { sessionId: 'old-session', cwd, presetId: null }
  mkdirSync(join(cwd, '.a2a-contexts'))
  writeFileSync(join(cwd, '.a2a-contexts', `${key}.json`), JSON.stringify({ version: 1, key, ...binding }))
  const { home, launcher } = start(FREE_PORTS, { cwd })
  await launcher.printed(/is running/)
  expect((await cliJson({ home }, 'history', key)).binding).toMatchObject(binding)

  const second = start(FREE_PORTS, { home }).launcher
  expect(await second.exited).toBe(1)
  expect(second.stderr).toContain('a node is already running')
})

test('the demo model never answers for a real hub', async () => {
  const env = {
    SUNSET_NODE_ID: '7',
    SUNSET_NODE_TOKEN: 'a-real-node-key',
    SUNSET_HUB_URL: `http://127.0.0.1:${await busyPort()}/hub`,
  }
  const { launcher } = start(FREE_PORTS, { env })
  expect(await launcher.exited).toBe(1)
  expect(launcher.output).toContain('Set DEEPSEEK_API_KEY')
})

test('a busy A2A port ends it with an error that names the port', async () => {
  const port = await busyPort()
  const { launcher } = start(['--port', String(port), '--ui-port', '0'])
  expect(await launcher.exited).toBe(1)
  expect(launcher.stderr).toMatch(new RegExp(`^error: .*${port}`, 'm'))
})

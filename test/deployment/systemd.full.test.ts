import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { spawnCli } from '../cli/support.ts'
import { example } from '../manual/pages.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { call, startModel } from '../support/model.ts'
import { CLI, runProgram } from '../support/program.ts'
import { until } from '../support/wait.ts'

const root = temporaryDirectory()
const unit = example('docs/deployment.md#systemd', 'ini', {
  '/opt/dsh-a2a-node': root,
  '/var/lib/dsh-a2a-node': root,
})
const valueOf = (key: string) => new RegExp(`^${key}=(.*)`, 'm').exec(unit)![1]!
const [program, ...args] = valueOf('ExecStart').split(' ')
mkdirSync(join(root, 'node_modules/.bin'), { recursive: true })
writeFileSync(program!, `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`, { mode: 0o755 })

test('systemd finds no fault with the unit', async () => {
  const file = join(root, 'dsh-a2a-node.service')
  writeFileSync(file, unit)
  const verify = runProgram('systemd-analyze', ['verify', file])
  expect(await verify.exited).toBe(0)
  expect(verify.output).not.toContain('dsh-a2a-node.service')
})

test("the unit's command needs the key, and lets a tool finish when it alone gets SIGTERM", async () => {
  const env = { ...Object.fromEntries([valueOf('Environment').split('=')]), A2A_NODE_PORT: '0' }
  expect(await runProgram(program!, args, { env }).exited).toBe(1)

  const model = await startModel()
  const service = runProgram(program!, args, {
    env: { ...env, DEEPSEEK_API_KEY: 'offline', DEEPSEEK_BASE_URL: model.url },
  })
  await service.printed(/is running/)
  const workspace = join(root, 'home-workspaces/default')
  const command = 'touch begun; until [ -e go ]; do sleep 0.05; done; echo once >> ledger'
  spawnCli({ home: join(root, 'home') }, ['send', call('bash', { command, description: 'work' })])
  await until(() => existsSync(join(workspace, 'begun')))
  const exited = service.kill('SIGTERM')
  await service.printed(/Letting running tools finish/)
  writeFileSync(join(workspace, 'go'), '')
  expect(await exited).toBe(0)
  expect(readFileSync(join(workspace, 'ledger'), 'utf8')).toBe('once\n')
})

import { join } from 'node:path'
import { expect, test } from 'vitest'
import { remoteControl } from '../../src/cli/socket-client.ts'
import { LocalHub } from '../../src/demo/local-hub.ts'
import { busyPort } from '../support/busy-port.ts'
import { cleanUp } from '../support/cleanup.ts'
import { startDsh } from '../support/dsh.ts'
import { until } from '../support/wait.ts'
import { cli, cliJson } from './support.ts'

const KEY = 'node-key-0123456789abcdef'

test('a door that does not work is never shown as working', async () => {
  const keys: Record<string, string> = {}
  const hub = await LocalHub.start({ keys })
  cleanUp(() => hub.close())
  const config = { server: { port: await busyPort() }, hub: { hubUrl: hub.url, nodeId: '7', nodeToken: KEY } }
  const dsh = await startDsh({ ui: false, config })
  const node = remoteControl(join(dsh.home, 'a2a-node-control/socket'))
  await until(async () => (await node.status()).hub.problem)

  const doctor = await cli(dsh, ['doctor'])
  expect(doctor.code).toBe(1)
  expect(doctor.stdout).toMatch(/^problem +a2a +could not start the A2A door/m)
  expect(doctor.stdout).toMatch(/^problem +hub .*unknown node or wrong key/m)
  expect(doctor.stdout).not.toContain(KEY)

  keys['7'] = KEY
  await node.reconnect()
  await until(async () => (await node.status()).hub.state === 'ready')
  hub.push('7', 'taskDispatched', { taskId: 'job-1', prompt: 'hello' })
  await until(async () => (await node.tasks({ door: 'hub', states: ['completed'] })).tasks[0])
  expect(await cliJson(dsh, 'tasks', 'job-1')).toMatchObject({ alias: 'job-1', answer: 'echo: hello' })
})

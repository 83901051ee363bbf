/** Deploys, as an orchestrator does them: drain, stop, start, one replica after another. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { bash } from '../conversation/steps.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { stateOf, statusTextOf } from '../support/client.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { healthOf, startCluster } from './cluster.ts'

const COMMAND_SECONDS = [10, 3, 0.5]

test('a rolling restart of three replicas under load fails no task, and runs each command once', async () => {
  const cwd = temporaryDirectory()
  const cluster = await startCluster(() => ({ agent: { cwd } }))
  const { replicas, model } = cluster
  let clients = await cluster.clients()
  const sent = new Map<string, string>()
  let isLoaded = true
  let turn = 0

  // A load balancer repeats a failed call on the next replica.
  const anyReplica = (call) =>
    until(() => call(clients[turn++ % clients.length]).catch(() => undefined), 120_000)
  async function converse(seconds: number) {
    const contextId = marker()
    while (isLoaded) {
      const name = marker()
      model.on(name, ({ transcript }) => {
        const step = [`${name}.1`, `${name}.2`].find((line) => !transcript.includes(line))
        return step ? bash(`echo ${step} | tee -a ledger; sleep ${seconds}`) : 'done'
      })
      const task = await anyReplica((client) => client.send(name, { contextId, messageId: name }))
      sent.set(name, `${stateOf(task)} ${statusTextOf(task)}`.trim())
    }
  }
  const load = Promise.all(COMMAND_SECONDS.map(converse))

  await until(() => sent.size > 0)
  for (const dsh of replicas) {
    expect((await cli(dsh, ['drain'])).code).toBe(0)
    expect((await healthOf(dsh)).status).toBe(503)
    await dsh.stop()
    clients = await cluster.clients()
  }
  isLoaded = false
  await load

  expect(new Set(sent.values())).toEqual(new Set(['completed']))
  const lines = readFileSync(join(cwd, 'ledger'), 'utf8').trim().split('\n')
  expect(lines.toSorted()).toEqual([...sent.keys()].flatMap((name) => [`${name}.1`, `${name}.2`]).toSorted())
})

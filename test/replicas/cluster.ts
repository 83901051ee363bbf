/** Three real dsh processes with separate homes, on one PostgreSQL database. */
import { randomUUID } from 'node:crypto'
import { symlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { SubscribeToTaskRequest, type Task } from '@a2a-js/sdk'
import { expect } from 'vitest'
import { REPLICA_PATCH } from '../../src/common/package.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, type Client } from '../support/client.ts'
import { prepareDsh, type Dsh, type DshOptions } from '../support/dsh.ts'
import { marker, startModel } from '../support/model.ts'
import { query, startPostgres } from '../support/postgres.ts'
import { until } from '../support/wait.ts'

export const LEASE_MS = 5000
export const TOKEN = 'the-same-on-every-replica'

export const GUEST_TOKEN = 'a-caller-with-workspace-access'

export type Cluster = Awaited<ReturnType<typeof startCluster>>
type Three<Item> = [Item, Item, Item]

export function replicaOptions(url: string, config: Record<string, any> = {}) {
  const auth = { tokens: [GUEST_TOKEN], clients: [{ id: 'operator', token: TOKEN, access: 'full' }] }
  return {
    config: { auth, store: { leaseMs: LEASE_MS }, ...config },
    env: { A2A_NODE_STORE_SECRET_URL: url },
    flags: ['--patch', REPLICA_PATCH],
  } satisfies DshOptions
}

export const healthOf = (dsh: Dsh) => fetch(new URL('/healthz', dsh.url))

export async function startCluster(configOf: (index: number) => Record<string, any> = () => ({})) {
  const [postgres, model] = await Promise.all([startPostgres(), startModel()])
  const url = await postgres.createDatabase()
  const cwd = temporaryDirectory()
  const prepare = (index: number) => {
    const { agent, ...config } = configOf(index)
    return prepareDsh({ model, ...replicaOptions(url, { ...config, agent: { cwd, ...agent } }) })
  }
  const replicas = (await Promise.all([0, 1, 2].map(prepare))) as Three<Dsh>
  const workspaces = temporaryDirectory()
  for (const { home } of replicas) symlinkSync(workspaces, `${home}-workspaces`)
  const cluster = {
    postgres,
    model,
    url,
    cwd,
    replicas,
    sql: (text: string, ...values: unknown[]) => query(url, text, values),
    /** Starts the replicas that are not running, and resolves to a client for each once all take work. */
    async clients() {
      const connect = async (dsh: Dsh) => {
        if (!dsh.process?.running) await dsh.start()
        await until(async () => (await healthOf(dsh)).ok)
        return dsh.client({ token: TOKEN })
      }
      return (await Promise.all(replicas.map(connect))) as Three<Client>
    },
    async sessionOf(task: Task) {
      const join = 'sessions join tasks using (conversation)'
      const [row] = await cluster.sql(`select sessions.id from ${join} where tasks.id = $1`, task.id)
      return row.id as string
    },
  }
  await cluster.clients()
  return cluster
}

/** Resolves once the stream is open. `lastStatus` then resolves at its end. */
export async function subscribe(client: Client, id: string) {
  const stream = client.sdk.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))
  await stream.next()
  const events = Array.fromAsync(stream, ({ payload }) => payload!)
  const lastStatus = events.then(
    (all) => all.findLast(({ $case }) => $case === 'statusUpdate')!.value as Task,
  )
  return { events, lastStatus }
}

/**
 * Keeps two conversations busy, round-robin, as callers behind a load balancer would: a send that
 * fails is repeated on the next replica. The result stops that, and checks the promise.
 */
export function startLoad({ model }: Cluster, clients: Client[]) {
  const acknowledged = new Map<string, Task>()
  let turn = 0
  let isOn = true
  cleanUp(() => (isOn = false))
  const anyReplica = <Result>(call: (client: Client) => Promise<Result>) =>
    until(() => Promise.race([call(clients[turn++ % clients.length]!), sleep(2000)]).catch(() => undefined))

  async function converse(contextId: string) {
    while (isOn) {
      const [prompt, messageId] = [marker(), randomUUID()]
      acknowledged.set(prompt, await anyReplica((client) => client.submit(prompt, { contextId, messageId })))
      await sleep(400)
    }
  }
  const callers = Promise.allSettled([randomUUID(), randomUUID()].map(converse))

  return async (survivor: Client) => {
    isOn = false
    expect((await callers).map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled'])
    for (const [prompt, { id }] of acknowledged) {
      expect(answerOf(await survivor.settled(id))).toBe(`echo: ${prompt}`)
      for (const { prompts } of model.requestsFor(prompt))
        expect(prompts.indexOf(prompt)).toBe(prompts.length - 1)
    }
  }
}

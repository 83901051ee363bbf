/** Where the panel's tests run: on one node with SQLite, or again on PostgreSQL replicas beside the ASP.NET hub. */
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inject } from 'vitest'
import { buildAspNetHub, startLocalHub } from '../hub/support/hubs.ts'
import { replicaOptions, TOKEN } from '../replicas/cluster.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { prepareDsh, startDsh, type Dsh, type DshOptions } from '../support/dsh.ts'
import { startPostgres } from '../support/postgres.ts'

declare module 'vitest' {
  interface ProvidedContext {
    onReplicas?: true
  }
}

export const ON_REPLICAS = inject('onReplicas') === true

const panelHosts = new WeakMap<Dsh, Dsh>()

/** The dsh whose panel is opened to watch this one. */
export const panelHostOf = (dsh: Dsh) => panelHosts.get(dsh) ?? dsh

export const startHub = async () => (ON_REPLICAS ? (await buildAspNetHub())() : startLocalHub())

/** For tests of what each replica has for itself: its doors, its slots and its log. */
export async function startNode(options: DshOptions = {}) {
  if (!ON_REPLICAS) return startDsh(options)
  const [replica] = await startReplicas(options, [options.uiPort])
  return replica!
}

/** For tests of tasks. On replicas, callers use the one that this resolves to, and the panel is another's. */
export const startWatchedNode = (options: DshOptions = {}) =>
  ON_REPLICAS ? startWatchedReplica(options) : startDsh(options)

export async function startWatchedReplica(options: DshOptions = {}) {
  const [worker, watcher] = await startReplicas(options, [undefined, options.uiPort])
  panelHosts.set(worker!, watcher!)
  return worker!
}

async function startReplicas({ config = {}, ...options }: DshOptions, uiPorts: (number | undefined)[]) {
  const { env, flags } = replicaOptions(await (await startPostgres()).createDatabase())
  const workspaces = temporaryDirectory()
  const auth = config.auth ?? { clients: [{ id: 'operator', token: TOKEN, access: 'full' }] }
  const replicas: Dsh[] = []
  for (const uiPort of uiPorts) {
    const replica = await prepareDsh({ model: replicas[0]?.model, ...options, env, flags, uiPort })
    replicas.push(replica)
    symlinkSync(workspaces, `${replica.home}-workspaces`)
    // `Dsh.client` looks for the operator's token here, and a replica generates none.
    mkdirSync(replica.dataDirectory, { recursive: true })
    writeFileSync(join(replica.dataDirectory, 'token'), TOKEN)
  }
  const agent = { cwd: replicas[0]!.workspace, ...config.agent }
  await Promise.all(replicas.map((replica) => replica.start({ config: { ...config, auth, agent } })))
  return replicas
}

/** The plugin entry. It wires the parts together, and does nothing else. */
import type { Context } from '@deepseek-ai/cordis'
import { openA2aDoor, type DoorOptions } from './a2a/door.ts'
import { Webhooks } from './a2a/push/webhooks.ts'
import { describeError } from './common/errors.ts'
import { credentialsOf, loadConfig, type Config as Settings } from './config/config.ts'
import { tokenFileOf, withOperator } from './config/token.ts'
import { assertSessionsAreIn, createAgentHost, versions } from './harness/host.ts'
import { offerPeers } from './harness/peer-tools.ts'
import type { HubDoor } from './hub/door.ts'
import { maskSecrets } from './harness/masking.ts'
import { openHub } from './hub/open.ts'
import { openJournal } from './journal/open.ts'
import { createLog, type NodeLog } from './operator/log.ts'
import type { Doors } from './operator/operator.ts'
import { readied, watchNode } from './operator/operations.ts'
import { servePanel } from './panel/serve.ts'
import { openPeers } from './peers/open.ts'
import { systemClock } from './common/clock.ts'
import { Lifetime } from './common/lifetime.ts'
import { Runtime } from './runtime/runtime.ts'
import { Secrets } from './common/secrets.ts'

export { rowCheck as Config } from './config/row-check.ts'
export { inject } from './harness/host.ts'

export const name = 'a2a-node'

/** What every part is built from. */
interface Node {
  readonly ctx: Context
  readonly config: Settings
  readonly secrets: Secrets
  readonly log: NodeLog
  readonly lifetime: Lifetime
}

/** Only wrong settings stop dsh. Any other fault is logged, and leaves dsh running. */
export async function apply(ctx: Context, row: unknown): Promise<void> {
  const settings = loadConfig(row)
  const secrets = new Secrets(credentialsOf(settings))
  const log = createLog({ secrets, bufferSize: settings.hub.logBufferSize })
  const lifetime = new Lifetime(log)
  ctx.effect(() => () => lifetime.close())
  try {
    const config = withOperator(settings)
    secrets.add(credentialsOf(config))
    const node = { ctx, config, secrets, log, lifetime }
    const { runtime, agents } = createRuntime(node)
    const hub = openHubDoor(node, runtime)
    // Each door puts its own state here.
    const doors: Doors = {
      a2a: () => ({ state: 'off' }),
      hub: () => ({ ...hub.address, ...runtime.hub.status() }),
      reconnect: () => runtime.hub.reconnect(),
    }
    const operations = watchNode({ ...node, runtime, sessions: agents, doors, versions, clock: systemClock })
    const webhooks = new Webhooks(runtime, config, log)
    lifetime.own('webhooks', webhooks)
    if (config.peers.length > 0) joinPeers(node, runtime, hub.door, agents.closing)
    await runtime.start()
    const addresses = await openDoors(node, doors, { runtime, webhooks, metrics: operations.metrics })
    await operations.open()
    servePanel(ctx, { operator: operations.operator, secrets, tokenFile: tokenFileOf(settings) })
    // The launcher reads this entry.
    log.info('started', {
      ...addresses,
      hubUrl: hub.address?.url,
      tokenFile: tokenFileOf(settings),
      problem: runtime.status().problem,
      failures: lifetime.failures,
    })
  } catch (error) {
    await lifetime.close()
    log.error('could not start', { error: describeError(error) })
  }
}

function createRuntime({ ctx, config, secrets, log, lifetime }: Node) {
  const agents = createAgentHost(ctx, { ...config, workspaceRoots: config.hub.workspaceRoots, log })
  maskSecrets(ctx, secrets)
  const runtime = new Runtime({
    settings: {
      ...config.agent,
      ...config.limits,
      idleTtlMs: config.agent.contextIdleTtlMs,
      leaseMs: config.store.url ? config.store.leaseMs : undefined,
    },
    async openJournal() {
      if (config.store.url) await assertSessionsAreIn(ctx, config.store.url)
      return readied(await openJournal(config), config, systemClock, log)
    },
    agents,
    clock: systemClock,
    log,
    secrets,
  })
  lifetime.own('runtime', { close: () => runtime.stop() }, agents.closing)
  return { runtime, agents }
}

/** It starts and stops with the runtime, whose supervisor holds the link. */
function openHubDoor({ config, secrets, log }: Node, runtime: Runtime) {
  const dshVersion = config.hub.dshVersion ?? versions.dshVersion ?? 'unknown'
  const settings = { ...config.hub, dshVersion, isReplica: config.store.url !== null }
  const hub = openHub(settings, { runtime, clock: systemClock, log, secrets })
  if (hub.door) console.log(`dsh-a2a-node hub: ${hub.address?.url} as node ${hub.address?.nodeId}`)
  return hub
}

/** Peers hear of a shutdown before the agents that wait on them do, so it is not taken for a cancellation. */
function joinPeers(node: Node, runtime: Runtime, hub: HubDoor | undefined, closing: AbortSignal) {
  const { ctx, config, secrets, log, lifetime } = node
  const peers = openPeers(runtime, {
    peers: config.peers,
    maxHops: config.limits.maxPeerHops,
    hub,
    secrets,
    log,
  })
  offerPeers(ctx, lifetime.own('peers', peers, closing).port)
}

/** Each door goes through `lifetime.attempt`, so one that cannot open leaves the others working. */
async function openDoors(
  { config, log, lifetime }: Node,
  doors: Doors,
  parts: Pick<DoorOptions, 'runtime' | 'webhooks' | 'metrics'>,
) {
  const a2a = config.server.enabled
    ? await lifetime.attempt('A2A door', () => openA2aDoor({ ...parts, settings: config, log }))
    : undefined
  if (a2a) console.log(`dsh-a2a-node a2a: ${a2a.url}`)
  const problem = lifetime.failures.at(-1)
  if (config.server.enabled) doors.a2a = () => a2a?.status() ?? { state: 'failed', problem }
  return { a2aUrl: a2a?.url }
}

/** The plugin entry. It wires the parts together, and does nothing else. */
import type { Context } from '@deepseek-ai/cordis'
import { A2aDoor } from './doors/a2a/door.ts'
import { systemClock as clock } from './common/clock.ts'
import { describeError } from './common/errors.ts'
import { Lifetime } from './common/lifetime.ts'
import { manifest } from './common/package.ts'
import { Secrets } from './common/secrets.ts'
import { credentialsOf, loadConfig, runtimeSettingsOf, type Config } from './config/config.ts'
import { tokenFileOf, withOperator } from './config/token.ts'
import { createAgentHost } from './harness/host.ts'
import { dshVersion } from './harness/inspect.ts'
import { maskSecrets } from './harness/masking.ts'
import { offerPeers } from './harness/tools/peers.ts'
import { assertSessionsAreIn } from './harness/shared-sessions/holding.ts'
import { hubDoor } from './doors/hub/open.ts'
import { openJournal } from './journal/open.ts'
import { createLog, type NodeLog } from './operator/log.ts'
import { watchNode, type Operations } from './operator/operations.ts'
import { prepareJournal } from './operator/prepare-journal.ts'
import { servePanel } from './panel/serve.ts'
import { openPeers } from './peers/open.ts'
import type { Door } from './runtime/ports/door.ts'
import { Runtime } from './runtime/runtime.ts'

export { rowCheck as Config } from './config/row-check.ts'
export { inject } from './harness/services.ts'

export const name = 'a2a-node'

/** What every part is built from. */
interface Plugin {
  readonly ctx: Context
  readonly config: Config
  readonly secrets: Secrets
  readonly log: NodeLog
  readonly lifetime: Lifetime
}

/** Only wrong settings stop dsh. Any other fault is logged, and leaves dsh running. */
export async function apply(ctx: Context, row: unknown): Promise<void> {
  const given = loadConfig(row)
  const secrets = new Secrets(credentialsOf(given))
  const log = createLog({ secrets, bufferSize: given.hub.logBufferSize })
  const lifetime = new Lifetime(log)
  ctx.effect(() => () => lifetime.close())
  try {
    const config = withOperator(given)
    secrets.add(credentialsOf(config))
    await start({ ctx, config, secrets, log, lifetime }, tokenFileOf(given))
  } catch (error) {
    await lifetime.close()
    log.error('could not start', { error: describeError(error) })
  }
}

async function start(
  { ctx, config, secrets, log, lifetime }: Plugin,
  tokenFile: string | undefined,
): Promise<void> {
  // The core, on dsh's agents and the journal.
  const agents = createAgentHost(ctx, { ...config, workspaceRoots: config.hub.workspaceRoots, log })
  maskSecrets(ctx, secrets)
  const runtime = new Runtime({
    settings: runtimeSettingsOf(config),
    async openJournal() {
      if (config.store.url) await assertSessionsAreIn(ctx, config.store.url)
      return prepareJournal(await openJournal(config), config, clock, log)
    },
    agents,
    clock,
    log,
    secrets,
  })
  lifetime.own('runtime', { close: () => runtime.stop() }, agents.closing)

  // Whatever must hear of recovery is in place before it.
  const parts = { node: runtime, clock, log, secrets }
  const doors = {
    a2a: new A2aDoor({ ...parts, settings: config, metrics: () => operations.metrics() }),
    hub: hubDoor(hubSettingsOf(config), parts),
  } satisfies Record<string, Door>
  for (const door of Object.values(doors)) lifetime.own(door.title, door)
  const versions = { version: manifest.version, dshVersion }
  const operations: Operations = watchNode({
    runtime,
    sessions: agents,
    doors,
    versions,
    config,
    clock,
    log,
    lifetime,
  })
  if (config.peers.length > 0) {
    const maxHops = config.limits.maxPeerHops
    const peers = openPeers(runtime, { peers: config.peers, maxHops, hub: doors.hub.relay, secrets, log })
    // They hear of a shutdown before the agents that wait on them do, so it is not taken for a cancellation.
    offerPeers(ctx, lifetime.own('peers', peers, agents.closing).port)
  }

  await runtime.start()

  // A door that cannot open leaves the others working.
  for (const [key, door] of Object.entries(doors)) {
    const address = await lifetime.attempt(door.title, () => door.open())
    if (address) console.log(`dsh-a2a-node ${key}: ${address}`)
  }
  await operations.open()
  servePanel(ctx, { operator: operations.operator, secrets, tokenFile })

  // The launcher reads this entry.
  const { problem } = runtime.status()
  const [a2aUrl, hubUrl] = [doors.a2a.status().url, doors.hub.status().url]
  log.info('started', { a2aUrl, hubUrl, tokenFile, problem, failures: lifetime.failures })
}

function hubSettingsOf({ hub, store }: Config) {
  return { ...hub, dshVersion: hub.dshVersion ?? dshVersion, isReplica: store.url !== null }
}

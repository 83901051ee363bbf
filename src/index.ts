/** The plugin, on a supported dsh. It wires the parts together, and does nothing else. */
import type { Context } from '@deepseek-ai/cordis'
import { A2aDoor } from './doors/a2a/door.ts'
import { systemClock as clock } from './common/clock.ts'
import { describeError } from './common/errors.ts'
import { Lifetime } from './common/lifetime.ts'
import { manifest } from './common/package.ts'
import { Secrets } from './common/secrets.ts'
import { credentialsOf, runtimeSettingsOf, type Config } from './config/config.ts'
import { Settings } from './config/settings.ts'
import { openSettings } from './config/source.ts'
import { withOperator } from './config/token.ts'
import { SettingsWatch } from './config/watch.ts'
import { createAgentHost } from './harness/host.ts'
import { dshVersion } from './harness/compat/versions.ts'
import { maskSecrets } from './harness/masking.ts'
import { traceAgents } from './harness/spans.ts'
import { settingsSource } from './harness/compat/settings-source.ts'
import { checkModels } from './harness/model-check.ts'
import { offerPeers } from './harness/tools/peers.ts'
import { assertSessionsAreIn } from './harness/shared-sessions/under-lease.ts'
import { openHubDoor } from './doors/hub/open.ts'
import { openJournal } from './journal/open.ts'
import { serveFailure } from './operator/host-control.ts'
import { createLog, type NodeLog } from './operator/log.ts'
import { watchNode, type Operations } from './operator/operations.ts'
import { prepareJournal } from './operator/prepare-journal.ts'
import { servePanel } from './panel/serve.ts'
import { openPeers } from './peers/open.ts'
import type { Door } from './runtime/ports/door.ts'
import type { Tracer } from './runtime/ports/tracer.ts'
import { Runtime } from './runtime/runtime.ts'
import { openTracer } from './tracing/open.ts'
import { taskSpans } from './tracing/task-spans.ts'
import { sharingCheck } from './workspaces/sharing.ts'

export { inject } from './harness/services.ts'

/** What every part is built from. */
interface Plugin {
  readonly ctx: Context
  /** A save updates `settings.config` and each view in place, so no part may be handed a copy of either. */
  readonly settings: Settings
  readonly watch: SettingsWatch
  readonly secrets: Secrets
  readonly log: NodeLog
  readonly lifetime: Lifetime
}

/** Only settings that are wrong at start-up stop dsh. Any other fault is logged, and leaves dsh running. */
export async function apply(ctx: Context): Promise<void> {
  const source = settingsSource(ctx)
  const opening = openSettings(source)
  const secrets = new Secrets(credentialsOf(opening.config))
  const log = createLog({ secrets, bufferSize: opening.config.hub.logBufferSize })
  const settings = new Settings(opening.config)
  const watch = new SettingsWatch(source, opening, log)
  const lifetime = new Lifetime(log)
  ctx.effect(() => () => watch.close())
  ctx.effect(() => () => lifetime.close())

  function putInForce(given: Config): void {
    const config = withOperator(given)
    secrets.add(credentialsOf(config))
    settings.replace(config)
  }

  try {
    putInForce(opening.config)
    const runtime = await start({ ctx, settings, watch, secrets, log, lifetime })
    const drain = async () =>
      (await runtime.drain({ withTimeout: true, isForReopening: true })) !== 'cancelled'
    const isDrainOrdered = () => runtime.isDrainOrdered
    void watch.follow({
      hasFullyStarted: lifetime.failures.length === 0,
      apply: putInForce,
      drain,
      isDrainOrdered,
    })
  } catch (error) {
    await lifetime.close()
    log.error('could not start', { error: describeError(error) })
    const serving = () => serveFailure(secrets.mask(describeError(error)), { ...opening.config, clock, log })
    await lifetime.attempt('control socket', async () => lifetime.own('control socket', await serving()))
    void watch.follow({
      hasFullyStarted: false,
      apply: putInForce,
      drain: async () => true,
      isDrainOrdered: () => false,
    })
  }
}

/** Builds the runtime, on dsh's agents and the journal. */
function buildCore({ ctx, settings, watch, secrets, log, lifetime }: Plugin, tracer: Tracer | undefined) {
  const { config } = settings
  const workspaceFiles = () => runtime.journal.workspaceFiles
  const sharedSessions = () => runtime.journal.sharedSessions
  const agents = createAgentHost(
    ctx,
    settings.view((now) => ({
      ...now,
      workspaceRoots: now.hub.workspaceRoots,
      log,
      workspaceFiles,
      sharedSessions,
    })),
  )
  maskSecrets(ctx, secrets)
  const runtime: Runtime = new Runtime({
    settings: settings.view(runtimeSettingsOf),
    async openJournal() {
      watch.assertNotFallback()
      if (config.store.url) await assertSessionsAreIn(ctx, config.store.url)
      return prepareJournal(await openJournal(config), config, clock, log)
    },
    agents,
    clock,
    log,
    secrets,
    tracer,
  })
  if (tracer) {
    traceAgents(ctx, tracer)
    runtime.feed.onFact(taskSpans(tracer))
  }
  lifetime.own('runtime', { close: () => runtime.stop() }, agents.closing)
  settings.onChange(() => runtime.settingsChanged())
  return { agents, runtime }
}

async function start(plugin: Plugin): Promise<Runtime> {
  const { ctx, settings, watch, secrets, log, lifetime } = plugin
  const { config } = settings
  const tracer = await lifetime.attempt('trace exporter', () => openTracer(log))
  if (tracer) lifetime.own('trace exporter', tracer)
  const { agents, runtime } = buildCore(plugin, tracer)

  // The doors and the operator's listeners are built before the runtime starts, so that they hear of its recovery.
  const parts = { node: runtime, clock, log, secrets }
  const doors = {
    a2a: new A2aDoor({ ...parts, settings: config, metrics: () => operations.metrics() }),
    hub: openHubDoor(settings.view(hubSettingsOf), parts),
  } satisfies Record<string, Door>
  for (const door of Object.values<Door>(doors)) {
    lifetime.own(door.title, door)
    settings.onChange(() => door.settingsChanged?.())
  }
  const versions = { version: manifest.version, dshVersion }
  const operations: Operations = watchNode({
    runtime,
    sessions: { ...agents, checkSharing: sharingCheck(agents.sharedDirectories, runtime) },
    checkModels: async () => secrets.maskAll(await checkModels(ctx, config)),
    doors,
    versions,
    settings,
    settingsProblems: () => watch.problems,
    clock,
    log,
    lifetime,
  })
  const peers = openPeers(runtime, { settings: config, hub: doors.hub.relay, clock, secrets, log, tracer })
  // The peers are closed before the agents that wait on them, so that a shutdown is not taken for a cancellation.
  const { port } = lifetime.own('peers', peers, agents.closing)
  lifetime.own('peer tools', {
    close: settings.follow(
      () => port.names,
      () => offerPeers(ctx, port),
    ),
  })

  await runtime.start()
  if (config.store.url) {
    agents
      .uncacheErased()
      .catch((error: unknown) => log.warn("could not tidy dsh's cache", { error: describeError(error) }))
  }

  // A door that cannot open leaves the others working.
  for (const [key, door] of Object.entries(doors)) {
    const address = await lifetime.attempt(door.title, () => door.open())
    if (address) console.log(`dsh-a2a-node ${key}: ${address}`)
  }
  await operations.open()
  const { operator, inspector } = operations
  const tokenFile = () => config.generatedTokenFile
  servePanel(ctx, { operator, inspector, secrets, tokenFile, showSession: agents.showSession })

  const [a2aUrl, hubUrl] = [doors.a2a.status().url, doors.hub.status().url]
  log.info('started', { a2aUrl, hubUrl, problem: runtime.status().problem, failures: lifetime.failures })
  return runtime
}

function hubSettingsOf({ hub, store }: Config) {
  return { ...hub, dshVersion: hub.dshVersion ?? dshVersion, isReplica: store.url !== null }
}

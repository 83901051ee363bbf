/** The operator's side of a running node. */
import type { Settings } from '../config/settings.ts'
import type { Lifetime } from '../common/lifetime.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { ActivityTally } from './activity.ts'
import { describeAgents } from './agent-status.ts'
import type { Operator, UsageByCaller } from './api.ts'
import { auditLog } from './audit.ts'
import { createControl } from './control.ts'
import type { HostControl } from './host-control.ts'
import { createInspector, type Inspector } from './inspection/inspection.ts'
import { keepIndexing } from './indexing.ts'
import type { NodeLog } from './log.ts'
import { Metrics } from './metrics.ts'
import { createOperator, type OperatorOptions } from './operator.ts'
import type { Sessions } from './repairs.ts'
import { keepRetention } from './retention.ts'
import { keepRevoking } from './revocation.ts'
import { serveControl } from './socket.ts'
import { readUsageByCaller } from './usage-by-caller.ts'

interface OperationsOptions extends Pick<
  OperatorOptions,
  'doors' | 'versions' | 'clock' | 'settingsProblems'
> {
  readonly runtime: Runtime
  readonly sessions: Sessions
  readonly checkModels: HostControl['checkModels']
  readonly settings: Settings
  readonly log: NodeLog
  readonly lifetime: Lifetime
}

export interface Operations {
  /** For the panel. */
  readonly operator: Operator & { usageByCaller(period: unknown): Promise<UsageByCaller> }
  readonly inspector: Inspector
  readonly metrics: () => Promise<string>
  /** Opens the command line's socket and starts on retention, indexing and revocation. For when the runtime has started. */
  open(): Promise<void>
}

/** To be called before the runtime starts, so that the tasks which recovery ends are counted. */
export function watchNode(options: OperationsOptions): Operations {
  const { runtime, sessions, settings, clock, log, lifetime } = options
  const { config } = settings
  const isReplica = config.store.url !== null
  const activity = new ActivityTally()
  const metrics = new Metrics(config)
  const audit = auditLog(log)
  const stopCounting = runtime.feed.onFact((fact, task) => {
    activity.record(fact)
    metrics.record(fact, task)
    audit(fact, task)
  })
  lifetime.own('metrics', { close: stopCounting })
  const operatorFor = (by: OperatorOptions['by']) =>
    createOperator({
      ...options,
      by,
      core: runtime,
      activity,
      agents: () => describeAgents(config),
      isReplica,
    })
  const [operator, commandLine] = [operatorFor('panel'), operatorFor('cli')]

  return {
    operator: {
      ...operator,
      usageByCaller: (period) => readUsageByCaller(runtime, config, clock.now(), period),
    },
    inspector: createInspector(runtime, clock, isReplica),
    metrics: async () => metrics.render(await operator.status()),
    async open() {
      lifetime.own('retention', keepRetention(runtime, settings, clock, log))
      lifetime.own('indexing', keepIndexing(runtime, clock, log))
      lifetime.own('revocation', keepRevoking(runtime, settings, log))
      const host: HostControl = {
        launch: async () => ({ failures: lifetime.failures, tokenFile: config.generatedTokenFile }),
        limits: async () => ({ maxRequestBytes: config.limits.maxRequestBytes }),
        checkModels: options.checkModels,
      }
      const control = { ...createControl(commandLine, runtime, sessions, log), ...host }
      const socket = { dshHome: config.dshHome, limits: config.limits, clock, log }
      const name = 'control socket'
      await lifetime.attempt(name, async () => lifetime.own(name, await serveControl(control, socket)))
    },
  }
}

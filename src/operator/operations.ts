/** The operator's side of a running node. */
import { join } from 'node:path'
import type { Clock } from '../common/clock.ts'
import type { Log } from '../common/log.ts'
import { defaultDataDirectory, type Config } from '../config/config.ts'
import type { Journal } from '../journal/journal.ts'
import type { Lifetime } from '../common/lifetime.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { Activity } from './activity.ts'
import type { Operator } from './api.ts'
import { noteStore } from './control-directory.ts'
import { DEFAULT_BINDINGS_DIRECTORY, importWherePresent } from './import-bindings.ts'
import type { NodeLog } from './log.ts'
import { Metrics } from './metrics.ts'
import { createOperator, type OperatorOptions } from './operator.ts'
import { createRepairs, type Sessions } from './repairs.ts'
import { startRetention } from './retention.ts'
import { serveControl } from './socket.ts'
import { stoppedCore } from './stopped-core.ts'

interface OperationsOptions extends Pick<OperatorOptions, 'doors' | 'versions' | 'clock'> {
  readonly runtime: Runtime
  readonly sessions: Sessions
  readonly config: Config
  readonly log: NodeLog
  readonly lifetime: Lifetime
}

export interface Operations {
  readonly operator: Operator
  readonly metrics: () => Promise<string>
  /** Opens the command line's socket and starts on retention. For when the runtime has started. */
  open(): Promise<void>
}

/** To be called before the runtime starts, so that the tasks which recovery ends are counted. */
export function watchNode(options: OperationsOptions): Operations {
  const { runtime, sessions, config, clock, log, lifetime } = options
  const activity = new Activity()
  const metrics = new Metrics()
  const stopCounting = runtime.feed.onFact((fact) => {
    activity.record(fact)
    metrics.record(fact)
    if (fact.type !== 'taskEnded' || !fact.failure) return
    log.warn(`a task ended as ${fact.state}`, { taskId: fact.taskId, code: fact.failure.code })
  })
  lifetime.own('metrics', { close: stopCounting })
  const operator = createOperator({ ...options, core: runtime, activity })

  return {
    operator,
    metrics: async () => metrics.render(await operator.status()),
    async open() {
      const { retentionDays } = config.store
      if (retentionDays !== null)
        lifetime.own('retention', startRetention(runtime, retentionDays, clock, log))
      const control = { ...operator, ...createRepairs(runtime, sessions, log) }
      const socket = { dshHome: config.dshHome, maxRequestBytes: config.limits.maxRequestBytes, clock, log }
      await lifetime.attempt('control socket', () => serveControl(control, socket))
    },
  }
}

/** What must be done to a journal that was just opened before it takes work. If that fails, it is closed. */
export async function readied(journal: Journal, config: Config, clock: Clock, log: Log): Promise<Journal> {
  const { dshHome, dataDirectory, store, agent } = config
  const workingDirectories = [process.cwd(), process.env.A2A_NODE_LAUNCH_DIRECTORY, agent.cwd]
  const defaults = workingDirectories.flatMap((cwd) => (cwd ? join(cwd, DEFAULT_BINDINGS_DIRECTORY) : []))
  try {
    const isDefault = dataDirectory === defaultDataDirectory(dshHome)
    noteStore(dshHome, {
      dataDirectory: isDefault ? undefined : dataDirectory,
      isPostgres: store.url !== null,
    })
    await importWherePresent(stoppedCore(journal, clock), [dataDirectory, ...defaults], log)
    return journal
  } catch (error) {
    await journal.close()
    throw error
  }
}

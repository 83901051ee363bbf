/** Where the launcher's demo model and local hub may run. Others would take what they say for real work. */
import { isLoopback } from '../common/address.ts'
import { variable, type Environment } from './overrides.ts'
import type { Row } from './schema.ts'

/** The launcher sets this while the demo model answers: to `asked` under `--demo`, and else to `1`. */
export const DEMO_MODEL = 'A2A_NODE_DEMO_MODEL'

/** The setting that makes this more than a lone node on loopback, if one does. */
export function deploymentSetting({ server, store }: Pick<Row, 'server' | 'store'>): string | undefined {
  if (store.url !== null) return 'store.url'
  if (server.publicUrl !== null) return 'server.publicUrl'
  return server.enabled && !isLoopback(server.host) ? 'server.host' : undefined
}

export function allowsDemo(row: Pick<Row, 'server' | 'store'>, env: Environment): boolean {
  return variable(env, DEMO_MODEL) === 'asked' || deploymentSetting(row) === undefined
}

export function* demoRules(row: Row, env: Environment) {
  if (variable(env, DEMO_MODEL) === undefined) return
  if (row.hub.nodeId !== null) {
    yield "hub.nodeId: goes only with a real model, since the demo would complete the hub's tasks. Set DEEPSEEK_API_KEY"
  }
  if (!allowsDemo(row, env)) {
    yield (
      `${deploymentSetting(row)}: opens the node to real callers, who would get the demo model's answers. ` +
      'Set DEEPSEEK_API_KEY, or start with --demo'
    )
  }
}

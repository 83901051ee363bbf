/** When the demo model and the demo hub may run. Real callers must not mistake their output for real work. */
import { isLoopback } from '../common/address.ts'
import { variable, type Environment } from './overrides.ts'
import type { Row } from './schema.ts'

/** The launcher sets this variable when the demo model is in use: to `asked` with `--demo`, and otherwise to `1`. */
export const DEMO_MODEL = 'A2A_NODE_DEMO_MODEL'

/** The first setting that shows a real deployment, as opposed to a single node on loopback. */
function deploymentSetting({ server, store }: Pick<Row, 'server' | 'store'>): string | undefined {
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

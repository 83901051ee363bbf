/** The plugin entry. It wires the parts together, and does nothing else. */
import type { Context } from '@deepseek-ai/cordis'
import { credentialsOf, loadConfig } from './config/config.ts'
import { withOperator } from './config/token.ts'
import { createLog } from './operator/log.ts'
import { Lifetime, reasonOf } from './runtime/lifetime.ts'
import { Secrets } from './runtime/secrets.ts'

export { rowCheck as Config } from './config/row-check.ts'

export const name = 'a2a-node'

/** Only wrong settings stop dsh. Any other fault is logged, and leaves dsh running without the node. */
export async function apply(ctx: Context, row: unknown): Promise<void> {
  const settings = loadConfig(row)
  const secrets = new Secrets(credentialsOf(settings))
  const log = createLog({ secrets, bufferSize: settings.hub.logBufferSize })
  const lifetime = new Lifetime(log)
  ctx.effect(() => () => lifetime.close())
  try {
    const config = withOperator(settings)
    secrets.add(credentialsOf(config))
    // Each part goes through `lifetime`: `own` if the node needs it, `attempt` for a door.
    // A door that opens prints its line: console.log(`dsh-a2a-node a2a: ${url}`)
    log.info('started', { failures: lifetime.failures })
  } catch (error) {
    await lifetime.close()
    log.error('could not start', { reason: reasonOf(error) })
  }
}

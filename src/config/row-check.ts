import { loadConfig } from './config.ts'
import { ConfigError } from './errors.ts'

/** A Standard Schema. dsh runs it before it loads or reloads the plugin, and undoes an edit that fails it. */
export const rowCheck = { '~standard': { version: 1, vendor: 'dsh-a2a-node', validate } } as const

/** The row passes through unchanged: dsh keeps the result, and the environment's secrets are not its to keep. */
function validate(row: unknown) {
  try {
    loadConfig(row)
    return { value: row }
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    // dsh reports a refused edit only to its own logger, which nobody sees.
    console.error(error.message)
    return { issues: error.problems.map((message) => ({ message })) }
  }
}

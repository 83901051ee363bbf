/** What dsh loads for a replica's row `a2a-node-sessions`. */
import { onSupportedHost, restoreSessionFiles } from './harness/compat/gate.ts'

export default await onSupportedHost(
  async () => (await import('./harness/shared-sessions/plugin.ts')).default,
  restoreSessionFiles,
)

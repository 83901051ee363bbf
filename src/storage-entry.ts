/** What dsh loads for the row `a2a-node-storage`. */
import { leaveStorageAlone, onSupportedHost } from './harness/compat/gate.ts'

export const name = 'a2a-node-storage'

export const { inject, apply } = await onSupportedHost(
  () => import('./harness/storage/plugin.ts'),
  leaveStorageAlone,
)

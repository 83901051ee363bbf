/** What dsh loads for the row `a2a-node`. */
import { onSupportedHost } from './harness/compat/gate.ts'

export const name = 'a2a-node'

export const { inject, apply } = await onSupportedHost(() => import('./index.ts'))

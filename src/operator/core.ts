import type { Caller } from '../../machines/vocabulary.ts'
import type { Runtime } from '../runtime/runtime.ts'

/** The runtime as the operator uses it: a running node's, or an offline one on a stopped node's journal. */
export type Core = Omit<Runtime, 'start' | 'stop'>

/** The caller in whose name the panel and the command line send messages. */
export const OPERATOR: Caller = {
  door: 'operator',
  tenant: '',
  authenticated: true,
  id: 'operator',
  access: 'full',
}

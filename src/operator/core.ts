import type { Caller } from '../../machines/vocabulary.ts'
import type { Runtime } from '../runtime/runtime.ts'

/** What the operator needs of the runtime. A stopped node's journal can stand in for it. */
export type Core = Pick<
  Runtime,
  'journal' | 'status' | 'snapshot' | 'submit' | 'follow' | 'cancel' | 'answer' | 'reset' | 'importBinding'
> & { readonly hub: Pick<Runtime['hub'], 'reconnect'> }

/** Whoever reaches the panel or the command line. */
export const OPERATOR: Caller = {
  door: 'operator',
  tenant: '',
  authenticated: true,
  id: 'operator',
  access: 'full',
}

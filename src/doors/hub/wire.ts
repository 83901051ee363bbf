/** The hub's names, and the shapes that more than one translator needs. */
import type { Caller, JsonObject } from '../../../machines/vocabulary.ts'
import type { HubCall } from '../../runtime/ports/hub.ts'

export const PUSHES = [
  'taskDispatched',
  'a2aMessageReceived',
  'payloadDispatched',
  'taskEventReceived',
] as const

/** The channel that a task came in on, which decides how it is reported. */
export type DispatchChannel = 'taskDispatched' | 'a2a' | 'payload'

/** Stands for the task in a refusal that must not be read as any task's failure. */
export const UNRESOLVED = '(unresolved)'

export const COORDINATOR = hubCaller('coordinator')

export function hubCaller(id: string): Caller {
  return { door: 'hub', tenant: '', authenticated: true, id, access: 'full' }
}

export const HEARTBEAT: HubCall = { method: 'heartbeat' }

/** Older hubs read `link.protocol` and newer ones `nodeType`. Each ignores the other. */
export function registration(nodeId: string, version: string): HubCall {
  const link: JsonObject = { protocol: 'dsh', version, displayName: `dsh-a2a-node ${nodeId}` }
  return { method: 'registerNode', argument: { nodeId, nodeType: 'dsh', link } }
}

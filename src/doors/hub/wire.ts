/** The hub's method names, and the values that several files of this door need. */
import type { Caller, JsonObject } from '../../../machines/vocabulary.ts'
import type { HubCall } from '../../runtime/ports/hub.ts'

export const PUSHES = [
  'taskDispatched',
  'a2aMessageReceived',
  'payloadDispatched',
  'taskEventReceived',
] as const

/**
 * Which push a task came by: `taskDispatched`, `a2aMessageReceived` or `payloadDispatched`. It decides the
 * report format.
 */
export type DispatchChannel = 'taskDispatched' | 'a2a' | 'payload'

/** The task id of a refusal that must not be read as the failure of any real task. */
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

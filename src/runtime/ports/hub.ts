/** What the runtime needs of a connection to the hub. The hub door supplies it. */
import type { JsonObject } from '../../../machines/vocabulary.ts'

/** What the hub door gives the supervisor. */
export interface HubAttachment {
  readonly link: HubLink
  readonly registration: HubCall
  readonly heartbeat: HubCall
  readonly heartbeatIntervalMs: number
  /** Resolves once the push is stored, or its refusal is on its way. Never rejects. */
  receive(method: string, payload: unknown): Promise<void>
}

/** The way to the hub. The supervisor decides when to use it, so it never reconnects by itself. */
export interface HubLink {
  /** Never throws, and calls the listener only after it has returned. */
  connect(listener: HubListener): HubConnection
}

export interface HubListener {
  opened(): void
  pushed(method: string, payload: unknown): void
  /** The connection could not be opened, or has ended. A `HubRefusal` says that the hub hung up over a call. */
  lost(error: Error): void
}

export interface HubConnection {
  /** Calls reach the hub in order. Rejects with a `HubRefusal` if the hub answers with an error. */
  invoke(call: HubCall): Promise<unknown>
  /** Frees the socket at once, even one that is still being opened. */
  close(): void
}

export interface HubCall {
  readonly method: string
  readonly argument?: JsonObject
}

/** The hub got a call and would not take it. */
export class HubRefusal extends Error {}

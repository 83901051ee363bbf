import type { Version } from '../call.ts'
import type { Envelope } from './respond.ts'

/** An operation as JSON-RPC names it, whichever HTTP binding it came by. */
export interface Invocation {
  readonly method: string
  readonly params: unknown
  readonly version: Version
}

/** How one request is unwrapped, and its answers wrapped. */
export interface ProtocolBinding extends Envelope {
  open(body: unknown, requested: string | undefined): Invocation
}

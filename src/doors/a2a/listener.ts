/** What the HTTP and gRPC servers have in common. */
import type { A2ARequestHandler } from '@a2a-js/sdk/server'
import type { Log } from '../../common/log.ts'
import type { Authenticate } from './auth.ts'
import type { DoorSettings } from './settings.ts'

/** The time that open requests get to send their last words. */
export const CLOSE_WITHIN_MS = 500

export interface Endpoint {
  readonly host: string
  readonly port: number
  readonly tls: { readonly cert: Buffer; readonly key: Buffer } | null
}

/** What a listener serves. */
export interface Site {
  readonly settings: DoorSettings
  readonly log: Log
  /** Also counts the request against its caller's rate. */
  readonly admit: Authenticate
  readonly handler: A2ARequestHandler
}

export interface Listener {
  readonly port: number
  close(): Promise<void>
}

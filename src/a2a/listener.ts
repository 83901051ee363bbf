/** What the HTTP and gRPC servers have in common. */

/** The time that open requests get to send their last words. */
export const CLOSE_WITHIN_MS = 500

export interface Endpoint {
  readonly host: string
  readonly port: number
  readonly tls: { readonly cert: Buffer; readonly key: Buffer } | null
}

export interface Listener {
  readonly port: number
  close(): Promise<void>
}

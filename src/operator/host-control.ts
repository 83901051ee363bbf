/** What only the dsh that runs a node can tell the command line. */
import { Refusal } from '../../machines/refusal.ts'
import { serveControl, type SocketOptions } from './socket.ts'

export interface HostControl {
  /** The socket opens last, so whoever gets this answer knows that the start is over. */
  launch(): Promise<Launch>
  limits(): Promise<{ readonly maxRequestBytes: number }>
  /** Asks each model of new conversations for one token. */
  checkModels(): Promise<ModelCheck[]>
}

export interface Launch {
  /** The parts that did not start, with their reasons. */
  readonly failures: readonly string[]
  /** Where the generated token is, if callers use one. */
  readonly tokenFile?: string
}

export interface ModelCheck {
  readonly model: string
  readonly isDemo: boolean
  readonly failure?: { readonly code: string; readonly message: string }
}

/** For a node that could not start at all: every command is told why. */
export function serveFailure(cause: string, options: SocketOptions): Promise<{ close(): void }> {
  const refusal = new Refusal('unavailable', `the node could not start: ${cause}`)
  const launch: HostControl['launch'] = async () => ({ failures: [cause] })
  return serveControl({ launch }, { ...options, refusal })
}

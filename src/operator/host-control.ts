/** The commands that only a running dsh can answer, because the journal does not hold their answers. */
import { Refusal } from '../../machines/refusal.ts'
import { serveControl, type SocketOptions } from './socket.ts'

export interface HostControl {
  /** How the node's start went. The control socket opens last, so any answer means that the start is over. */
  launch(): Promise<Launch>
  limits(): Promise<{ readonly maxRequestBytes: number }>
  /** Tests each model that new conversations would use, by asking it for one token. */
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

/** Opens the control socket for a node that could not start at all, and refuses every command with the cause. */
export function serveFailure(cause: string, options: SocketOptions): Promise<{ close(): void }> {
  const refusal = new Refusal('unavailable', `the node could not start: ${cause}`)
  const launch: HostControl['launch'] = async () => ({ failures: [cause] })
  return serveControl({ launch }, { ...options, refusal })
}

import type { Writable } from 'node:stream'
import { interrupted } from '../fault.ts'
import { STALL_TIMEOUT_MS } from '../listener.ts'
import type { GrpcExchange } from './exchanges.ts'

/**
 * Sends a stream's events one at a time, so that a slow reader's backlog stays in the journal instead of in
 * memory.
 */
export class EventWriter {
  readonly #stream: Writable
  readonly #exchange: GrpcExchange
  #next: Buffer | undefined
  #hasSentSnapshot = false

  constructor(stream: Writable, exchange: GrpcExchange) {
    this.#stream = stream
    this.#exchange = exchange
  }

  write(event: Buffer): void {
    this.#next = event
  }

  /** Resolves once the event that was written has gone out. */
  async flush(): Promise<void> {
    const { admission, transport, signal } = this.#exchange
    const event = this.#next
    this.#next = undefined
    if (!event) return
    admission.memory.streaming(event.length)
    if (signal.aborted) throw interrupted()
    const { promise, resolve, reject } = Promise.withResolvers<unknown>()
    const giveUp = () => reject(interrupted())
    const cutOff = () => transport.destroy()
    signal.addEventListener('abort', giveUp)
    transport.setTimeout(STALL_TIMEOUT_MS, cutOff)
    this.#stream.write(event, resolve)
    try {
      await promise
      if (!this.#hasSentSnapshot) admission.memory.snapshotSent()
      this.#hasSentSnapshot = true
    } finally {
      signal.removeEventListener('abort', giveUp)
      transport.setTimeout(0, cutOff)
    }
  }
}

/** The calls on their way to the hub. They go out in order, and any without a reply is made again on the next link. */
import type { SendFailure } from '../../../machines/delivery.ts'
import { describeError } from '../../common/errors.ts'
import { HubRefusal, type HubCall, type HubConnection } from '../ports/hub.ts'

/** No more calls are made while this many await their replies. */
const WINDOW = 128

interface Entry {
  readonly call: HubCall
  readonly signal: AbortSignal
  readonly settle: (failure: SendFailure | undefined) => void
}

export class Outbox {
  readonly #onReply: (isTaken: boolean) => void
  #unsent = new Set<Entry>()
  /** The calls that await a reply. Each link gets a new set, so that a late reply on an old link is ignored. */
  #inFlight = new Set<Entry>()
  #connection: HubConnection | undefined
  #room: PromiseWithResolvers<void> | undefined
  #takenCount = 0

  constructor(onReply: (isTaken: boolean) => void) {
    this.#onReply = onReply
  }

  /** Resolves once the link is up and no call waits for the window. */
  async ready(): Promise<void> {
    if (!this.#hasRoom) await (this.#room ??= Promise.withResolvers()).promise
  }

  /** Resolves with the hub's reply, on whichever link that comes. Once `signal` aborts, it may never resolve. */
  send(call: HubCall, signal: AbortSignal): Promise<SendFailure | undefined> {
    return new Promise((settle) => {
      this.#unsent.add({ call, signal, settle })
      this.#pump()
    })
  }

  release(connection: HubConnection): void {
    this.#connection = connection
    this.#pump()
  }

  /**
   * Called when the link is lost. Only a reply proves delivery, so every call without one is made again on the next
   * link.
   */
  hold(): void {
    this.#connection = undefined
    this.#unsent = this.#inFlight.union(this.#unsent)
    this.#inFlight = new Set()
  }

  /** The hub takes calls in order, so if it hangs up over a call, the oldest one without a reply is to blame. */
  blameOldest(refusal: HubRefusal): void {
    const [oldest] = this.#inFlight
    if (oldest) this.#replied(oldest, this.#inFlight, refusal)
  }

  get #hasRoom(): boolean {
    return this.#connection !== undefined && this.#unsent.size === 0
  }

  #pump(): void {
    for (const entry of this.#unsent) {
      if (!this.#connection || this.#inFlight.size >= WINDOW) return
      this.#unsent.delete(entry)
      if (!entry.signal.aborted) this.#invoke(entry, this.#connection)
    }
    if (!this.#hasRoom) return
    this.#room?.resolve()
    this.#room = undefined
  }

  #invoke(entry: Entry, connection: HubConnection): void {
    const inFlight = this.#inFlight.add(entry)
    connection.invoke(entry.call).then(
      () => this.#replied(entry, inFlight),
      // Any other error means that the link is lost, which the supervisor hears of by itself.
      (error: unknown) => error instanceof HubRefusal && this.#replied(entry, inFlight, error),
    )
  }

  #replied(entry: Entry, inFlight: Set<Entry>, refusal?: HubRefusal): void {
    if (inFlight !== this.#inFlight || !inFlight.delete(entry)) return
    if (!refusal) this.#takenCount++
    entry.settle(refusal && { problem: describeError(refusal), takenCount: this.#takenCount })
    this.#pump()
    this.#onReply(!refusal)
  }
}

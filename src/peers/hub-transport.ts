/** A peer on the hub. The hub has no cards and no cancellation, and replays nothing. */
import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../machines/refusal.ts'
import { describeError } from '../common/errors.ts'
import type { HubEvent, HubRelay } from '../runtime/ports/peers.ts'
import { HubReader, refusalIn } from './hub-reader.ts'
import { messageOf, Unreachable } from './transport.ts'
import type { Exchange, Letter, Outcome, RemoteTask, Transport } from './transport.ts'

/** How many quiet spells a node gets to acknowledge a conversation's first message. */
const MAX_UNACKNOWLEDGED_SPELLS = 6
/** Any that are dropped count as missed. */
const MAX_UNREAD_EVENTS = 10_000

export interface HubPeer {
  readonly hub: HubRelay | undefined
  readonly nodeId: string
  /** After this long without news, the message is repeated in case some was missed. */
  readonly quietMs: number
}

export function hubTransport({ hub, ...peer }: HubPeer): Transport {
  return {
    open(letter, onAccepted) {
      if (!hub) throw new Error('it is reached through the hub, which this node is not set up to join')
      return new HubExchange({ ...peer, hub }, letter, onAccepted)
    },
  }
}

class HubExchange implements Exchange {
  readonly #stopListening: () => void
  readonly #peer: HubPeer & { readonly hub: HubRelay }
  readonly #letter: Letter
  readonly #onAccepted: (task: RemoteTask) => Promise<void>
  readonly #reader = new HubReader()
  readonly #unread: HubEvent[] = []
  #news = new AbortController()
  #isDelivered = false
  #isAccepted = false
  /** Only a node that keeps conversations knows a repeat when it sees one. */
  #mayRepeat: boolean
  #quietSpells = 0

  constructor(
    peer: HubPeer & { readonly hub: HubRelay },
    letter: Letter,
    onAccepted: (task: RemoteTask) => Promise<void>,
  ) {
    this.#peer = peer
    this.#letter = letter
    this.#onAccepted = onAccepted
    this.#mayRepeat = letter.contextId !== undefined
    this.#stopListening = peer.hub.onTaskEvent((event) => {
      const isOurs = (event.data?.correlationId ?? event.taskId) === letter.messageId
      if (!isOurs || this.#unread.length >= MAX_UNREAD_EVENTS) return
      this.#unread.push(event)
      this.#news.abort()
    })
  }

  async advance(signal: AbortSignal): Promise<Outcome | undefined> {
    if (!this.#isDelivered) await this.#send()
    for (let event = await this.#next(signal); event; event = await this.#next(signal)) {
      const outcome = await this.#read(event)
      if (outcome) return outcome
    }
    if (this.#mayRepeat) await this.#send()
    else if (!this.#isAccepted && ++this.#quietSpells >= MAX_UNACKNOWLEDGED_SPELLS) {
      throw new Error('the hub passed the message on, but the node has not acknowledged it')
    }
    return undefined
  }

  [Symbol.dispose](): void {
    this.#stopListening()
  }

  async #send(): Promise<void> {
    const { hub, nodeId } = this.#peer
    const message = messageOf(this.#letter, 'questionId')
    try {
      await hub.sendA2AMessage({ toNodeId: nodeId, correlationId: message.messageId, message })
      this.#isDelivered = true
    } catch (error) {
      throw error instanceof Refusal && error.reason === 'invalid'
        ? error
        : new Unreachable(describeError(error))
    }
  }

  async #read(event: HubEvent): Promise<Outcome | undefined> {
    const refusal = refusalIn(event)
    this.#isDelivered = !refusal
    if (refusal) throw refusal
    this.#isAccepted = true
    this.#mayRepeat ||= Boolean(event.contextId)
    await this.#onAccepted({ taskId: event.taskId, contextId: event.contextId || undefined })
    return this.#reader.read(event)
  }

  /** Nothing, after a quiet spell. */
  async #next(signal: AbortSignal): Promise<HubEvent | undefined> {
    if (this.#unread.length === 0) {
      this.#news = new AbortController()
      const woken = AbortSignal.any([signal, this.#news.signal])
      // Being woken early is no fault.
      await sleep(this.#peer.quietMs, undefined, { signal: woken }).catch(() => {})
    }
    signal.throwIfAborted()
    return this.#unread.shift()
  }
}

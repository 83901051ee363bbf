/**
 * What the A2A and hub transports share. A transport only reports what happens, and the peer call machine
 * decides.
 */
import type { PeerCallContext, PeerReport } from '../../machines/peer-call.ts'
import type { PeerMessage } from '../../machines/peer-conversation.ts'
import type { Part } from '../../machines/vocabulary.ts'
import type { PeerListing } from '../runtime/ports/peers.ts'

export const MAX_REPLY_BYTES = 32 * 1024 * 1024

export interface Transport {
  readonly isOverHub: boolean
  /** Reads the peer's agent card. Peers on the hub have none. */
  describe?(signal: AbortSignal): Promise<Pick<PeerListing, 'description' | 'skills'>>
  /** Prepares the exchange for one message, without sending anything. */
  open(messageId: string, report: (report: PeerReport) => void): Exchange
  cancel?(taskId: string, signal: AbortSignal): Promise<void>
}

/** One message's traffic with a peer. It collects what the peer says over all tries. */
export interface Exchange extends Disposable {
  /**
   * Makes one try: sends the message, or resumes following its task. It reports nothing once `signal` has
   * aborted.
   */
  attempt(call: Pick<PeerCallContext, 'message' | 'isPolling'>, signal: AbortSignal): Promise<void>
}

/** The peer may or may not have the message, and another try may get through. */
export class PeerUnreachable extends Error {
  /** The delay from the peer's `Retry-After` header. */
  readonly retryAfterMs: number | undefined

  constructor(message: string, retryAfterMs?: number) {
    super(message)
    this.retryAfterMs = retryAfterMs
  }
}

/** A failure that a retry would not mend. */
export class Refused extends Error {}

export function reportOf(error: unknown): PeerReport {
  return error instanceof PeerUnreachable
    ? { type: 'unreachable', error, retryAfterMs: error.retryAfterMs }
    : { type: 'refused', error }
}

export function tooLarge(): Error {
  return new Refused(`its reply is over the limit of ${MAX_REPLY_BYTES} bytes`)
}

/** The message in A2A's JSON form. The two wires have different names for the id of the question. */
export function toWireMessage(message: PeerMessage, questionKey: 'inputRequestId' | 'questionId') {
  const { messageId, contextId, question, text, hops } = message
  const metadata = { delegationHops: hops, [questionKey]: question?.id }
  return { messageId, contextId, taskId: question?.taskId, role: 'ROLE_USER', parts: [{ text }], metadata }
}

/** One artifact's parts, with text that was sent in pieces made whole. */
export function joinText(parts: readonly Part[]): Part[] {
  const joined: Part[] = []
  for (const part of parts) {
    const last = joined.at(-1)
    if (last && 'text' in last && 'text' in part) joined.splice(-1, 1, { text: last.text + part.text })
    else joined.push(part)
  }
  return joined
}

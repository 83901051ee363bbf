/** What the two ways of reaching a peer have in common. */
import type { Part } from '../../machines/vocabulary.ts'
import type { PeerConversation, SentMessage } from '../journal/peer-conversations.ts'
import type { PeerListing } from '../runtime/ports/peers.ts'

export const MAX_REPLY_BYTES = 32 * 1024 * 1024

export interface Transport {
  /** What the peer's card says, where there are cards. */
  describe?(signal: AbortSignal): Promise<Pick<PeerListing, 'description' | 'skills'>>
  /** Sends nothing yet. `onAccepted` is awaited whenever the peer names the task that took the message. */
  open(letter: Letter, onAccepted: (task: RemoteTask) => Promise<void>): Exchange
  cancel?(taskId: string, signal: AbortSignal): Promise<void>
}

export type Letter = SentMessage & Pick<PeerConversation, 'contextId' | 'question'>

export interface RemoteTask {
  readonly taskId: string
  readonly contextId?: string
}

/** One message, from its sending to its outcome. */
export interface Exchange extends Disposable {
  /** Sends the message or picks its task up again, and waits. With no outcome, it is to be called again. */
  advance(signal: AbortSignal): Promise<Outcome | undefined>
}

export type Outcome =
  | { readonly kind: 'answer'; readonly parts: readonly Part[]; readonly contextId?: string }
  | {
      readonly kind: 'question'
      readonly parts: readonly Part[]
      readonly question: NonNullable<PeerConversation['question']>
    }
  | { readonly kind: 'failure'; readonly text: string }

/** The peer may or may not have the message, and another try may get through. */
export class Unreachable extends Error {}

/** The task that a message answers, or had opened, no longer waits for this node. */
export class TaskGone extends Error {}

export function tooLarge(): Error {
  return new Error(`its reply is over the limit of ${MAX_REPLY_BYTES} bytes`)
}

/** The message in A2A's JSON form. The two wires have different names for the id of the question. */
export function messageOf(letter: Letter, questionKey: 'inputRequestId' | 'questionId') {
  const { messageId, contextId, question, text, hops } = letter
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

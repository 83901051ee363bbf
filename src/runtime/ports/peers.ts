/** Where the harness, the peers and the hub door meet, since none of them imports another. */
import type { Message, Part } from '../../../machines/vocabulary.ts'

/** The other agents that this node's agents may hand work to. Nothing that comes out of it holds a credential. */
export interface PeerPort {
  readonly names: readonly string[]
  list(): Promise<PeerListing[]>
  /** Rejects with an error that is worded for the agent. Aborting cancels the peer's task, where that can be done. */
  ask(request: PeerRequest, signal: AbortSignal): Promise<PeerReply>
}

export interface PeerListing {
  readonly name: string
  readonly description?: string
  readonly skills?: readonly { readonly name: string; readonly description: string }[]
  readonly problem?: string
}

export interface PeerRequest {
  /** The dsh session that asks. It has one conversation with each peer. */
  readonly sessionId: string
  readonly peer: string
  readonly text: string
  /** The task that the session works for, if there is one. */
  readonly taskId?: string
  /** The message that set the session to work, unless a person did. */
  readonly cause?: Message
}

export interface PeerReply {
  /** `earlierQuestion`: the message was not sent, because the peer asks about the one before it. */
  readonly kind: 'answer' | 'question' | 'earlierQuestion'
  readonly parts: readonly Part[]
}

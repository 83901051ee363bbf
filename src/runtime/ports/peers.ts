/** Where the harness, the peers and the hub door meet, since none of them imports another. */
import type { JsonObject, Message, Part } from '../../../machines/vocabulary.ts'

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

/** What the peers need of the hub door. */
export interface HubRelay {
  /** Resolves once the hub has passed the message on. Rejects if this node or the other is offline. */
  sendA2AMessage(outgoing: OutgoingMessage): Promise<void>
  /** The hub replays nothing, so events from while the link was down never come. */
  onTaskEvent(listener: (event: HubEvent) => void): () => void
}

export type OutgoingMessage = {
  readonly toNodeId: string
  readonly correlationId?: string
  /** An A2A message in its JSON form. */
  readonly message: JsonObject
}

/** What the hub broadcasts of any node's task, this one's included. It does not say which node sent it. */
export interface HubEvent {
  readonly taskId: string
  readonly contextId?: string | null
  readonly kind: string
  readonly message?: string | null
  readonly data?: Readonly<Record<string, unknown>> | null
}

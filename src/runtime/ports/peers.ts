/** The interfaces between the harness, the peers and the hub door, none of which imports another. */
import type { FateOf } from '../../../machines/peer-conversation.ts'
import type { JsonObject, Part, TraceContext } from '../../../machines/vocabulary.ts'

export type { PeerConversationKey, PeerConversationStore } from '../../journal/peer-conversations.ts'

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
  /** How often the session's work has been handed from agent to agent so far. */
  readonly delegationHops?: number
  /** The span of the tool call that asks, if it is traced. */
  readonly trace?: TraceContext
  /** The tool call that asks, as a number that no other call of the session has. */
  readonly call: number
  /** What became of an earlier call's result. A message whose result was lost is picked up again, not sent anew. */
  readonly fateOf: FateOf
  /** Asked when the call is stopped. An interrupted task goes on and asks again, so the peer is left working. */
  readonly wasInterrupted?: () => boolean
}

export interface PeerReply {
  /** A failure's parts say why there is no answer. */
  readonly kind: 'answer' | 'question' | 'authorization' | 'failure'
  readonly parts: readonly Part[]
  /** What came of each earlier message that the agent had heard nothing of. */
  readonly earlier: readonly (readonly Part[])[]
  /** The message was not sent, and the reply is about the one before it. */
  readonly isUnsent: boolean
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

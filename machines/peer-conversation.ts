/** The stored state of one session's conversation with one peer, and the pure functions that update it. */
import type { Part } from './vocabulary.ts'

/** How many earlier messages are kept. An agent rarely calls one peer more often than this in a single step. */
const MAX_EARLIER = 16

export interface PeerConversation {
  /** The peer's id for the conversation. Once known, it is never replaced. */
  readonly contextId?: string
  /** What the peer has asked. The session's next message answers it. */
  readonly question?: PeerQuestion
  /** The message whose outcome has yet to arrive. It is stored before it is sent. */
  readonly sent?: SentMessage
  /** Earlier messages, each kept until the model has read its outcome, because a crash can lose a tool's result. */
  readonly earlier?: readonly PeerMessage[]
  /** The task on this node that sent the latest message, if a task sent it. */
  readonly localTaskId?: string
}

export interface PeerQuestion {
  readonly taskId: string
  readonly id?: string
}

export interface SentMessage {
  readonly messageId: string
  readonly text: string
  readonly hops: number
  /** The peer's task, once the peer is known to have taken the message. */
  readonly taskId?: string
  /** Identifies the tool call that last waited for this message. Absent in journal format 1. */
  readonly call?: number
}

/** A message with everything needed to send it again. */
export interface PeerMessage extends SentMessage {
  readonly contextId?: string
  /** The peer's question that this message answers. */
  readonly question?: PeerQuestion
  /** The last call for this message ended without an outcome, so the agent may send it again. */
  readonly isOpen?: boolean
}

/** Whether the model has read a tool call's result, never will, or has yet to. */
export type CallFate = 'seen' | 'lost' | 'pending'

export type FateOf = (call: number | undefined) => CallFate

export interface RemoteTask {
  readonly taskId: string
  readonly contextId?: string
}

export type PeerOutcome =
  | { readonly kind: 'answer'; readonly parts: readonly Part[]; readonly contextId?: string }
  | { readonly kind: 'question'; readonly parts: readonly Part[]; readonly question: PeerQuestion }
  /** The task may go on with no further message, once somebody has authorized it. */
  | { readonly kind: 'authorization'; readonly parts: readonly Part[]; readonly question: PeerQuestion }
  | { readonly kind: 'failure'; readonly text: string }
  /** The peer's task no longer exists, or no longer waits for this node's answer. */
  | { readonly kind: 'gone'; readonly text: string }

/** The messages whose outcome has not arrived or was lost, oldest first. */
export function openMessages(stored: PeerConversation, fateOf: FateOf): PeerMessage[] {
  const { earlier = [], sent, contextId, question } = stored
  const open = earlier.filter(({ call, isOpen }) => isOpen || fateOf(call) === 'lost')
  return sent ? [...open, { ...sent, contextId, question }] : open
}

/**
 * Finds the message that `text` repeats: one with the same text whose outcome the model has not read. Messages
 * of the same tool call do not count, since a program that the agent runs may send one text twice on purpose.
 */
export function repeatedMessage(
  stored: PeerConversation,
  text: string,
  call: number,
  fateOf: FateOf,
): PeerMessage | undefined {
  const unread = stored.earlier?.filter((each) => each.call !== call && fateOf(each.call) === 'pending') ?? []
  return [...openMessages(stored, fateOf), ...unread].find((message) => message.text === text)
}

/** Whether the model has read the peer's open question. A message written before then cannot be the answer. */
export function fateOfQuestion({ question, earlier = [], sent }: PeerConversation, fateOf: FateOf): CallFate {
  const asked = question && [...earlier, sent].findLast((message) => message?.taskId === question.taskId)
  return fateOf(asked?.call)
}

export function withoutSeen(stored: PeerConversation, fateOf: FateOf): PeerConversation {
  return {
    ...stored,
    earlier: stored.earlier?.filter(({ call, isOpen }) => isOpen || fateOf(call) !== 'seen'),
  }
}

/**
 * Sets aside a message that has no known task, because the agent is sending a different one. The old message
 * stays open if the model has not read its failure yet, since the agent may still want to retry it.
 */
export function withSuperseded(
  stored: PeerConversation,
  message: PeerMessage,
  call: number,
  fateOf: FateOf,
): PeerConversation {
  return withEarlier(stored, { ...message, call, isOpen: fateOf(message.call) === 'pending' })
}

/** Stores what is now known of a message: the call that waits for it, and its task. */
export function withMessage(stored: PeerConversation, message: PeerMessage): PeerConversation {
  const { contextId, question: _question, isOpen: _isOpen, ...sent } = message
  const isEarlier = stored.earlier?.some(({ messageId }) => messageId === message.messageId)
  return {
    ...(isEarlier ? withEarlier(stored, { ...message, isOpen: true }) : { ...stored, sent }),
    contextId: stored.contextId ?? contextId,
  }
}

export function withOutcome(
  stored: PeerConversation,
  message: PeerMessage,
  outcome: PeerOutcome,
): PeerConversation {
  // The message stays open, so that the next call first checks whether the task has been authorized meanwhile.
  if (outcome.kind === 'authorization') return { ...withMessage(stored, message), question: outcome.question }
  const isAnswered = stored.question?.taskId === (message.question?.taskId ?? message.taskId)
  const named = outcome.kind === 'answer' ? outcome.contextId : undefined
  return {
    ...withEarlier(stored, { ...message, isOpen: false }),
    contextId: stored.contextId ?? message.contextId ?? named,
    question: outcome.kind === 'question' ? outcome.question : isAnswered ? undefined : stored.question,
  }
}

/** The peer's task that is working or waiting, if one is known. */
export function openTaskOf({ sent, question }: PeerConversation): string | undefined {
  return sent?.taskId ?? question?.taskId
}

export function withTaskCanceled(stored: PeerConversation, taskId: string): PeerConversation {
  const earlier = stored.earlier?.filter((message) => message.taskId !== taskId)
  return { ...stored, sent: undefined, question: undefined, earlier }
}

function withEarlier(stored: PeerConversation, message: PeerMessage): PeerConversation {
  const rest = without(stored, message)
  return { ...rest, earlier: [...(rest.earlier ?? []), message].slice(-MAX_EARLIER) }
}

function without(stored: PeerConversation, { messageId }: SentMessage): PeerConversation {
  return {
    ...stored,
    sent: stored.sent?.messageId === messageId ? undefined : stored.sent,
    earlier: stored.earlier?.filter((other) => other.messageId !== messageId),
  }
}

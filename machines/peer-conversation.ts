/** Where one session's conversation with one peer stands, and how each turn of events changes that. */
import type { Part } from './vocabulary.ts'

/** One step of an agent rarely calls one peer this often. Past it, the oldest message is forgotten. */
const MAX_EARLIER = 16

export interface PeerConversation {
  /** The peer's id for it. Once known, it is never replaced. */
  readonly contextId?: string
  /** What the peer has asked. The session's next message answers it. */
  readonly question?: PeerQuestion
  /** The message whose outcome has yet to arrive. It is stored before it is sent. */
  readonly sent?: SentMessage
  /** Earlier messages, each until the agent has read its outcome. A crash can keep a result from the session. */
  readonly earlier?: readonly PeerMessage[]
  /** The task of this node that spoke last, if a task did. */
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
  /** The tool call that last waited for it. Journal format 1 did not store it. */
  readonly call?: number
}

/** A message with all that sending it again takes. */
export interface PeerMessage extends SentMessage {
  readonly contextId?: string
  /** The question that it answers. */
  readonly question?: PeerQuestion
  /** Its last call ended with no outcome, and the agent may say it again. */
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
  /** The task that the message answers, or had opened, no longer waits for this node. */
  | { readonly kind: 'gone'; readonly text: string }

/** The messages whose outcome has not arrived or was lost, oldest first. */
export function openMessages(stored: PeerConversation, fateOf: FateOf): PeerMessage[] {
  const { earlier = [], sent, contextId, question } = stored
  const open = earlier.filter(({ call, isOpen }) => isOpen || fateOf(call) === 'lost')
  return sent ? [...open, { ...sent, contextId, question }] : open
}

/**
 * The same words as a message whose outcome the agent has not read are that message again. A program
 * that the agent runs reads its outcomes within one call, so it may say the same twice.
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

/** Whether the agent has read the peer's open question. A message that it wrote before that is no answer. */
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
 * Another message takes the place of one that no task is known for. If the agent wrote it before it had read
 * the first one's failure, it has not given that one up.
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
  // The message stays open, so that the next call first looks whether its task has gone on.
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

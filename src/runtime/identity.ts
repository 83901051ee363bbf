/** The keys under which conversations and messages are stored. */
import { hash } from 'node:crypto'
import { nanoid } from 'nanoid'
import { ConversationKey, SessionId } from '../../machines/ids.ts'
import { invalid } from '../../machines/refusal.ts'
import { ownerOf, type Caller, type Message } from '../../machines/vocabulary.ts'
import { canonicalJson } from '../common/json.ts'

export const MAX_ID_LENGTH = 256

/**
 * An A2A conversation belongs to its tenant and caller. Hub conversations share one namespace, since the coordinator
 * may address them all, and the operator's share another. Those keys are hashed from a shorter list, so no A2A client
 * can produce one. Each named agent has namespaces of its own.
 */
export function conversationKey(caller: Caller, contextId: string): ConversationKey {
  const parts =
    caller.door === 'a2a'
      ? [caller.tenant, caller.authenticated, caller.id, contextId]
      : [caller.door, contextId]
  if (caller.agent !== undefined) parts.push(caller.agent)
  return ConversationKey(hash('sha256', JSON.stringify(parts)))
}

export function receiptKey(caller: Caller, messageId: string): string {
  return shortHash(ownerOf(caller) + JSON.stringify(messageId))
}

/** A digest that ignores the order of object keys, which a client need not keep when it repeats a message. */
export function contentDigest({ parts }: Message): string {
  return shortHash(canonicalJson(parts))
}

/**
 * Makes an id that cannot be guessed. Ids sort by their time of creation, which keeps the journal's indexes compact.
 */
export function newId(now: number): string {
  return now.toString(36).padStart(9, '0') + nanoid(16)
}

export function newSessionId(now: number): SessionId {
  return SessionId(`a2a-${newId(now)}`)
}

/** When `newId` made the id. */
export function timeOf(id: string): number {
  return Number.parseInt(id.slice(0, 9), 36)
}

/** Whether the node named this session, as opposed to dsh, which names a person's and a subagent's. */
export function isNodeSession(id: string): boolean {
  return id.startsWith('a2a-')
}

/** When `newSessionId` made the id. For a session that was imported, it is 0. */
export function sessionTimeOf(id: SessionId): number {
  return isNodeSession(id) ? timeOf(id.slice('a2a-'.length)) : 0
}

/** Whether an id fits an indexed column, which limits both its length and its characters. */
export function isStorableId(id: string): boolean {
  return id.length <= MAX_ID_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(id)
}

export function checkId(name: string, id = ''): void {
  if (isStorableId(id)) return
  throw invalid(`${name} must be at most ${MAX_ID_LENGTH} characters, none of them a control character`)
}

function shortHash(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 27)
}

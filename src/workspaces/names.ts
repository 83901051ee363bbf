/** Files that the node puts in a shared directory are named after their session, so that an erasure can find them. */
import { hash } from 'node:crypto'

export const INBOX = 'a2a-inbox'

export function sessionTag(sessionId: string): string {
  return `${hash('sha256', sessionId).slice(0, 12)}_`
}

export function uploadPrefix(sessionId: string): string {
  return `message-${sessionTag(sessionId)}`
}

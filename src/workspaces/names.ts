/** What the node puts in a shared directory is named after its session, so that an erasure can tell whose it is. */
import { hash } from 'node:crypto'

export const INBOX = 'a2a-inbox'

export function sessionTag(sessionId: string): string {
  return `${hash('sha256', sessionId).slice(0, 12)}_`
}

export function uploadPrefix(sessionId: string): string {
  return `message-${sessionTag(sessionId)}`
}

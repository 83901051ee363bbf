/** The calls to dsh's session storage. From 0.1.3 it has handles in their place. */
import type { SessionEvent, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import type { SessionPersistence } from '@deepseek-ai/dsh-session-persistence'

export interface StoredSession {
  readonly meta: SessionHeader
  readonly events: readonly SessionEvent[]
}

export function readStored(storage: SessionPersistence, id: SessionId): Promise<StoredSession> {
  return storage.readFrom(id, 0)
}

/** Unlike a flush, this is refused unless the log ends where dsh stopped writing. */
export function appendStored(
  storage: SessionPersistence | undefined,
  id: SessionId,
  events: readonly SessionEvent[],
) {
  return storage?.append(id, events)
}

/** Where the log belongs, whether or not it is there. Nothing, for a storage without files. */
export function logPathOf(storage: SessionPersistence | undefined, header: SessionHeader) {
  return storage?.locate(header)?.path
}

/** Why `readStored` rejected. The tested dsh marks a missing session by its message alone. */
export function readFaultOf(error: unknown, id: SessionId): 'missing' | 'newer' | 'damaged' {
  const { name, message } = error instanceof Error ? error : new Error()
  if (name === 'SessionPersistenceNotFoundError' || message === `session "${id}" not found`) return 'missing'
  return name === 'SessionFormatUnsupportedError' ? 'newer' : 'damaged'
}

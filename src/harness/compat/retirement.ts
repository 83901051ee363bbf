/**
 * When a session is disposed, dsh's coordinator writes what is left of it. If that write fails, as it must
 * once the lease is lost, the coordinator keeps the session for ever and refuses to resume it again. It offers
 * no way to let go, so this reaches into its private state as it is in the one dsh version that we support.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Session, SessionId } from '@deepseek-ai/dsh-session'
import type { PersistenceCoordinator } from '@deepseek-ai/dsh-session-persistence'

interface Internals {
  readonly retirements: Map<SessionId, Promise<void>>
  readonly live: Map<Session, unknown>
  readonly states: Map<SessionId, { readonly owner?: Session }>
}

/**
 * Drops the unwritten end of such a session, as a crash would. Returns the function that waits until
 * a disposed session has been written or dropped.
 */
export function watchRetirements(ctx: Context, coordinator: PersistenceCoordinator) {
  const { retirements, live, states } = coordinator as unknown as Internals
  ctx.on('session/disposed', (session) => {
    retirements.get(session.id)?.catch(() => {
      live.delete(session)
      if (states.get(session.id)?.owner === session) states.delete(session.id)
    })
  })
  return (id: SessionId): Promise<unknown> => Promise.allSettled([retirements.get(id)])
}

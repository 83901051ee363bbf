/**
 * When a session is disposed, dsh's coordinator writes what is left of it. If that write fails, as it must
 * once the lease is lost, the coordinator keeps the session for ever and refuses to resume it again. It offers
 * no way to let go, so this reaches into its private state.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Session, SessionId } from '@deepseek-ai/dsh-session'
import type { PersistenceCoordinator } from '@deepseek-ai/dsh-session-persistence'
import { describeLack } from './private-state.ts'

interface Internals {
  readonly retirements: Map<SessionId, Promise<void>>
  readonly live: Map<Session, unknown>
  readonly states: Map<SessionId, { readonly owner?: Session }>
}

/**
 * Drops the unwritten end of such a session, as a crash would. Returns the function that waits until
 * a disposed session has been written or dropped. Throws if that state is not as expected, so that no replica starts.
 */
export function watchRetirements(ctx: Context, coordinator: PersistenceCoordinator) {
  const { retirements, live, states } = coordinator as unknown as Internals
  const lacking = Object.entries({ retirements, live, states }).filter(([, map]) => !(map instanceof Map))
  if (lacking.length > 0)
    throw new Error(describeLack(lacking.map(([name]) => `PersistenceCoordinator.${name}`)))
  ctx.on('session/disposed', (session) => {
    retirements.get(session.id)?.catch(() => {
      live.delete(session)
      if (states.get(session.id)?.owner === session) states.delete(session.id)
    })
  })
  return (id: SessionId): Promise<unknown> => Promise.allSettled([retirements.get(id)])
}

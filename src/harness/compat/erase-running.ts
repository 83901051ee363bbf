/** dsh has no way to drop a session from its cache, so this reaches its table as it is in the one version that we support. */
import type { Context } from '@deepseek-ai/cordis'
import { SessionId } from '@deepseek-ai/dsh-session'
import type { SessionHolder } from '../footprint.ts'
import type SharedSessions from '../shared-sessions/plugin.ts'
import { cacheOf } from './cache-domain.ts'
import { stoppedDsh } from './erase-stopped.ts'
import { readStored } from './storage.ts'

export function runningDsh(ctx: Context, dshHome: string): SessionHolder {
  return {
    async release(sessionIds) {
      const storage = ctx.get('sessionPersistence')
      for (const id of sessionIds.map(SessionId)) {
        // Its next write would make a log with no header, on which dsh refuses to start.
        if (ctx.agents.get(id)) {
          throw new Error(`dsh's UI has opened the session ${id}, and holds it until the node is restarted`)
        }
        // A read waits for the last write of a session that has just been disposed.
        if (storage) await readStored(storage, id).catch(() => 'it is missing or damaged')
        for (const workspace of ctx.get('workspaceRegistry')?.list() ?? []) {
          if (workspace.sessionIds.includes(id)) await workspace.detachSession(id)
        }
      }
    },
    mentions: (text) => ctx.sessions.list().some(({ events }) => JSON.stringify(events).includes(text)),
    async uncache(sessionIds) {
      await ctx.get('a2aNodeSidebar')?.forget(sessionIds)
      const table = cacheOf(ctx)?.table
      // A profile with no cache may share its home with one that had it.
      if (!table) return stoppedDsh(dshHome).uncache(sessionIds)
      await Promise.all(sessionIds.map((id) => table.delete(id)))
    },
  }
}

/** For a replica, which is not told of the erasures that happen while it is down. */
export async function uncacheErasedSessions(ctx: Context): Promise<void> {
  const table = cacheOf(ctx)?.table
  if (!table) return
  const erased = await (ctx.get('sessionPersistence') as SharedSessions).missing([...table.keys()])
  await Promise.all(erased.map((id) => table.delete(id)))
}

/** dsh has no way to drop a session from its cache, so this reaches its table as it is in the one version that we support. */
import type { Context } from '@deepseek-ai/cordis'
import { SessionId } from '@deepseek-ai/dsh-session'
import type { SessionHolder } from '../footprint.ts'
import { stoppedDsh } from './erase-stopped.ts'
import { readStored } from './storage.ts'

interface CacheTable {
  keys(): Iterable<string>
  delete(sessionId: string): Promise<boolean>
}

const tableOf = (ctx: Context) =>
  (ctx.get('sessionProjectionCache') as { table: CacheTable } | undefined)?.table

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
      const table = tableOf(ctx)
      // A profile with no cache may share its home with one that had it.
      if (!table) return stoppedDsh(dshHome).uncache(sessionIds)
      for (const id of sessionIds) await table.delete(id)
    },
  }
}

/** For a replica, which is not told of the erasures that happen while it is down. */
export async function uncacheErasedSessions(ctx: Context): Promise<void> {
  const table = tableOf(ctx)
  const cached = new Set(table?.keys())
  if (cached.size === 0) return
  for (const { id } of (await ctx.get('sessionPersistence')?.list()) ?? []) cached.delete(id)
  for (const id of cached) await table?.delete(id)
}

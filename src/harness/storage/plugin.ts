/**
 * The plugin row `a2a-node-storage`, which keeps dsh's own bookkeeping from growing with the node's conversations.
 * It is a row of its own for two reasons: it must be in place before dsh's workspaces and cache load, and it must
 * stay while the node reloads.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '@deepseek-ai/cordis'
import type { SessionId } from '@deepseek-ai/dsh-session'
import { resolveDshHome } from '../../config/config.ts'
import { cacheOf, useCacheFile } from '../compat/cache-domain.ts'
import { isFileBackend, listFromIndex, logsOf } from '../compat/file-list.ts'
import { CACHE_READY, LIST_READY } from '../compat/gate.ts'
import { regroup } from '../compat/workspace-groups.ts'
import type SharedSessions from '../shared-sessions/plugin.ts'
import { batched } from './files.ts'
import type { SessionList } from './listed.ts'
import { indexFileOf, SessionIndex } from './session-index.ts'

/** On a busy node, the sessions that begin within this time share one write of `workspace.json`. */
const REGROUP_PAUSE_MS = 500

/** What the node asks of this row. */
export interface Sidebar {
  /** Only for sessions in files. */
  readonly index: SessionIndex | undefined
  /** Lists a session, however long ago it was used, and soon puts it under its workspace. */
  show(sessionId: string): void
  /** For an erasure: resolves once nothing here holds these sessions, or is about to cache them. */
  forget(sessionIds: readonly string[]): Promise<void>
}

declare module '@deepseek-ai/cordis' {
  interface Context {
    [LIST_READY]: Sidebar
  }
}

/** A profile may lack any of the services below. */
export const inject: string[] = []

export function apply(ctx: Context): void {
  ctx.inject(['storageDomain'], (inner) => {
    inner.effect(() => useCacheFile(inner))
    inner.provide(CACHE_READY, true)
  })
  ctx.inject(
    ['sessionPersistence'],
    (inner) => void inner.provide(LIST_READY, sidebarOf(inner, listOf(inner))),
  )
}

function listOf(ctx: Context): SessionList {
  const storage = ctx.sessionPersistence
  if ('sessionList' in storage) return (storage as SharedSessions).sessionList
  // Another plugin's storage lists what it likes.
  if (!isFileBackend(storage)) return { headers: () => storage.list(), show() {} }
  const liveIds = () => (ctx.get('sessions')?.list() ?? []).map(({ id }) => id)
  const index = new SessionIndex(indexFileOf(resolveDshHome()), logsOf(storage), liveIds)
  ctx.effect(() => () => index.close().catch(() => 'the next scan finds what the file lacks'))
  ctx.effect(() => listFromIndex(storage, index))
  return index
}

function sidebarOf(ctx: Context, list: SessionList): Sidebar {
  const index = list instanceof SessionIndex ? list : undefined
  const warn = (error: unknown) => ctx.logger.warn(`the sidebar is not up to date: ${String(error)}`)
  const regroupNext = batched(async () => {
    await list
      .headers()
      .then((listed) => regroup(ctx, listed))
      .catch(warn)
    await sleep(REGROUP_PAUSE_MS, undefined, { ref: false })
  })
  ctx.inject(['workspaceRegistry'], () => void regroupNext())

  // A restore brings logs without titles, and so does a run without the UI. Replicas do not cache each other's.
  let titling: Promise<unknown> = Promise.resolve()
  function addMissingTitle(id: SessionId): void {
    titling = titling.then(() => {
      const cache = cacheOf(ctx)
      if (!index?.header(id) || ctx.get('sessions')?.get(id) || cache?.table.get(id)) return undefined
      return cache?.coldSnapshot(id).catch(warn)
    })
  }
  ctx.inject(['sessionProjectionCache', 'apiProxy'], async () => {
    for (const { id } of (await index?.headers()) ?? []) addMissingTitle(id)
  })

  return {
    index,
    show(sessionId) {
      list.show(sessionId)
      void regroupNext()
    },
    async forget(sessionIds) {
      await index?.forget(sessionIds)
      await titling
    },
  }
}

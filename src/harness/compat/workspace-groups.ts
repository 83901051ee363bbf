/**
 * Groups the node's listed sessions under their workspaces in dsh's sidebar. dsh's `attachSession` rewrites
 * `workspace.json` for each session, and nothing ever leaves that file. This adds and removes many sessions in
 * one write, for which it needs the registry's private state.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import type { Workspace } from '@deepseek-ai/dsh-workspace'
import { isNodeSession } from '../../runtime/identity.ts'
import { inheritedMethod } from './override.ts'

interface WorkspaceRecord {
  readonly sessionIds: readonly SessionId[]
}

interface Entity extends Workspace {
  readonly record: WorkspaceRecord
  /** Also drops each session whose entry in `sessionPaths` is not this workspace's path. */
  mutate(change: (record: WorkspaceRecord) => WorkspaceRecord): Promise<void>
}

interface Registry {
  readonly headers: Map<SessionId, SessionHeader>
  /** The real location of each session's directory, if it exists. */
  readonly sessionPaths: Map<SessionId, string>
  indexHeader(header: SessionHeader): Promise<void>
  list(): Entity[]
}

export function lackedByRegistry(registry: object): string[] {
  return [
    ...['headers', 'sessionPaths'].filter((name) => !(Reflect.get(registry, name) instanceof Map)),
    ...(inheritedMethod(registry, 'indexHeader') ? [] : ['indexHeader']),
  ]
}

/** A person's own sessions stay as they are, and so does the order of those that are grouped already. */
export async function regroup(ctx: Context, listed: readonly SessionHeader[]): Promise<void> {
  const registry = ctx.get('workspaceRegistry') as Registry | undefined
  if (!registry) return
  const { headers, sessionPaths } = registry
  const ours = listed.filter(({ id }) => isNodeSession(id))
  const ids = new Set(ours.map(({ id }) => id))
  for (const id of headers.keys()) {
    if (!isNodeSession(id) || ids.has(id) || ctx.get('sessions')?.get(id)) continue
    headers.delete(id)
    sessionPaths.delete(id)
  }
  for (const header of ours) {
    const isPlaced = headers.get(header.id)?.cwd === header.cwd && sessionPaths.has(header.id)
    // The directory of a session that is not live has been looked for already.
    if (!isPlaced && (ctx.get('sessions')?.get(header.id) || headers.get(header.id)?.cwd !== header.cwd))
      await registry.indexHeader(header)
  }

  const workspaces = registry.list()
  // dsh does not start if two workspaces have one session, so a session that has moved leaves the old one first.
  for (const workspace of workspaces) {
    const hasMoved = (id: SessionId) => ids.has(id) && sessionPaths.get(id) !== workspace.path
    if (workspace.record.sessionIds.some(hasMoved)) await workspace.mutate((record) => record)
  }
  const newestFirst = ours.toSorted((a, b) => b.createdAt - a.createdAt).map(({ id }) => id)
  const byPath = Map.groupBy(newestFirst, (id) => sessionPaths.get(id))
  for (const workspace of workspaces.filter(({ path }) => byPath.has(path))) {
    await workspace.mutate((record) => {
      const grouped = new Set(record.sessionIds)
      const added = byPath.get(workspace.path)!.filter((id) => !grouped.has(id))
      return added.length === 0 ? record : { ...record, sessionIds: [...added, ...record.sessionIds] }
    })
  }
}

/** dsh can archive a session, but offers no way to bring one back, so this needs the registry's private state. */
import type { Context } from '@deepseek-ai/cordis'

interface Registry {
  readonly archivedSessionIds: readonly string[]
  requireState(): object
  setState(state: object): Promise<void>
  enqueueOperation(operation: () => Promise<void>): Promise<void>
}

export async function unarchive(ctx: Context, sessionId: string): Promise<void> {
  const registry = ctx.get('workspaceRegistry') as Registry | undefined
  if (!registry?.archivedSessionIds.includes(sessionId)) return
  await registry.enqueueOperation(() => {
    const archivedSessionIds = registry.archivedSessionIds.filter((id) => id !== sessionId)
    return registry.setState({ ...registry.requireState(), archivedSessionIds })
  })
}

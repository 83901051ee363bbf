/** The node's side of the session backend, which is a plugin of its own and may be missing. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '@deepseek-ai/cordis'
import type { AgentHandle } from '@deepseek-ai/dsh-agent'
import { SessionId } from '@deepseek-ai/dsh-session'
import { JournalUnusable } from '../../journal/errors.ts'
import type { OpenRequest } from '../../runtime/ports/agents.ts'
import type SharedSessions from './plugin.ts'

/** Rows load side by side, so the backend may come after the node. */
const BACKEND_WAIT_MS = 5000

/** dsh's own backend has no lock: two replicas would destroy a shared log, or each see a part of it. */
export async function assertSessionsAreIn(ctx: Context, url: string): Promise<void> {
  if (!ctx.get('sessionPersistence', false)) {
    const arrived = Promise.withResolvers<void>()
    const watcher = ctx.inject(['sessionPersistence'], () => arrived.resolve())
    await Promise.race([arrived.promise, sleep(BACKEND_WAIT_MS, undefined, { ref: false })])
    await watcher.dispose()
  }
  if (sharedSessions(ctx).url !== url) {
    throw new JournalUnusable('store.url and the url of the row a2a-node-sessions must be the same')
  }
}

/** On a replica, the session is held under the conversation's lease for as long as its agent is. */
export async function underLease<Handle extends AgentHandle>(
  ctx: Context,
  { binding, lease }: OpenRequest,
  acquire: () => Promise<Handle>,
): Promise<Handle> {
  if (!lease) return acquire()
  const release = sharedSessions(ctx).hold(SessionId(binding.sessionId), lease)
  try {
    const handle = await acquire()
    return { ...handle, dispose: () => handle.dispose().finally(release) }
  } catch (error) {
    await release()
    throw error
  }
}

function sharedSessions(ctx: Context): SharedSessions {
  const storage = ctx.get('sessionPersistence', false)
  if (storage && 'hold' in storage) return storage as SharedSessions
  throw new JournalUnusable(
    'a replica must keep its sessions in PostgreSQL. Start dsh with cordis.replica.yml',
  )
}

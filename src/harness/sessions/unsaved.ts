/**
 * If an agent is disposed while its session cannot be written, dsh never resumes that session again
 * until it restarts. So such an agent stays live, and idle, until its conversation is next needed.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { AgentHandle } from '@deepseek-ai/dsh-agent'
import type { SessionId } from '@deepseek-ai/dsh-session'
import { isAttended } from '../current-task.ts'
import { HistoryError } from '../errors.ts'
import { eventsOf } from '../compat/events.ts'
import { appendStored } from '../compat/storage.ts'

export class UnsavedAgents {
  readonly #ctx: Context
  readonly #closing: AbortSignal
  /** The kept agents, at most one for each conversation. dsh disposes of those left when the plugin unloads. */
  readonly #handles = new Map<SessionId, AgentHandle>()

  constructor(ctx: Context, closing: AbortSignal) {
    this.#ctx = ctx
    this.#closing = closing
  }

  async disposeOrKeep(handle: AgentHandle): Promise<void> {
    const { agent } = handle
    try {
      if (!this.#closing.aborted && this.#isLive(handle)) await this.#ctx.sessions.flush(agent.session)
    } catch {
      // The next task reports the failure, unless the session can be written by then.
      this.#handles.set(agent.id, handle)
      return
    }
    // A person's turn must not be cut off. The agent becomes the UI's, like any that it has opened itself, and the next task borrows it.
    if (isAttended(agent) && !this.#closing.aborted) return
    await handle.dispose()
  }

  /** Writes what the stored log lacks, and lets the agent go. Resolves to whether one was kept. */
  async save(id: SessionId, storedLength: number): Promise<boolean> {
    const handle = this.#handles.get(id)
    if (!handle) return false
    try {
      const unwritten = eventsOf(handle.agent.session).slice(storedLength)
      await appendStored(this.#ctx.get('sessionPersistence'), id, unwritten)
    } catch (error) {
      throw new HistoryError(
        'its session cannot be written, or was replaced while dsh held a newer one',
        error,
      )
    }
    this.#handles.delete(id)
    await handle.dispose()
    return true
  }

  #isLive({ agent }: AgentHandle): boolean {
    return this.#ctx.agents.get(agent.id) === agent
  }
}

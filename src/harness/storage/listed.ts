/**
 * Which sessions dsh lists. dsh's sidebar, its workspaces and its subagent tools all work on the whole list, so the
 * list must not grow with the node's conversations. It has all of a person's own sessions, and the node's latest.
 * It also has those whose agent is in memory, because an agent finds its subagents in the list.
 */
import type { SessionHeader } from '@deepseek-ai/dsh-session'

/** How many of the node's conversations are listed. The others stay stored, and come back when they are used. */
export const LISTED_CONVERSATIONS = 500

/** The list of one session storage: dsh's files, or the database that replicas share. */
export interface SessionList {
  headers(): Promise<SessionHeader[]>
  /** Counts a conversation as the latest, so that its session and its subagents' sessions are listed. */
  show(sessionId: string): void
}

/** The ids that were added last, at most as many as are listed. */
export class LatestIds extends Set<string> {
  override add(id: string): this {
    this.delete(id)
    super.add(id)
    if (this.size > LISTED_CONVERSATIONS) this.delete(this.values().next().value!)
    return this
  }
}

import { AGENT_NEVER_CLOSED, AGENT_NEVER_OPENED } from '../../../machines/failures.ts'
import type { Failure } from '../../../machines/vocabulary.ts'
import { AgentError, type Agent, type AgentHost, type OpenRequest } from '../ports/agents.ts'

/**
 * Keeps each session to one agent. An actor that is unloaded leaves its agent behind if dsh misses the deadline
 * for it. Until that agent has gone, opening the session fails as a passing error does, so the task waits with no slot.
 */
export class HeldSessions {
  readonly #host: AgentHost
  /** Why each session can have no other agent. */
  readonly #failures = new Map<string, Failure>()
  readonly #sessionIds = new WeakMap<Agent, string>()

  constructor(host: AgentHost) {
    this.#host = host
  }

  assertFree(sessionId: string): void {
    const failure = this.#failures.get(sessionId)
    if (failure) throw new AgentError(failure, { isTemporary: true })
  }

  async open(request: OpenRequest): Promise<Agent> {
    const { sessionId } = request.binding
    this.assertFree(sessionId)
    this.#failures.set(sessionId, AGENT_NEVER_OPENED)
    try {
      const agent = await this.#host.open(request)
      this.#failures.set(sessionId, AGENT_NEVER_CLOSED)
      this.#sessionIds.set(agent, sessionId)
      return agent
    } catch (error) {
      this.#failures.delete(sessionId)
      throw error
    }
  }

  async dispose(agent: Agent): Promise<void> {
    try {
      await agent.dispose()
    } finally {
      this.#failures.delete(this.#sessionIds.get(agent)!)
    }
  }
}

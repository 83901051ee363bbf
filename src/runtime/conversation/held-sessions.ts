import { AGENT_NEVER_CLOSED, AGENT_NEVER_OPENED } from '../../../machines/failures.ts'
import type { ConversationKey, SessionId } from '../../../machines/ids.ts'
import type { Failure } from '../../../machines/vocabulary.ts'
import { AgentError, type Agent, type AgentHost, type OpenRequest } from '../ports/agents.ts'

/**
 * Keeps each conversation to one agent on its session. An actor that is unloaded leaves its agent behind if dsh misses the deadline
 * for it. Until that agent has gone, opening the session fails as a passing error does, so the task waits with no slot.
 */
export class HeldSessions {
  readonly #host: AgentHost
  /** Why each held session can have no other agent. Imports can bind two conversations to one, so both name it. */
  readonly #failures = new Map<string, Failure>()
  readonly #names = new WeakMap<Agent, string>()

  constructor(host: AgentHost) {
    this.#host = host
  }

  assertFree(key: ConversationKey, sessionId: SessionId): void {
    const failure = this.#failures.get(nameOf(key, sessionId))
    if (failure) throw new AgentError(failure, { isTemporary: true })
  }

  async open(key: ConversationKey, request: OpenRequest): Promise<Agent> {
    const { sessionId } = request.binding
    this.assertFree(key, sessionId)
    const name = nameOf(key, sessionId)
    this.#failures.set(name, AGENT_NEVER_OPENED)
    try {
      const agent = await this.#host.open(request)
      this.#failures.set(name, AGENT_NEVER_CLOSED)
      this.#names.set(agent, name)
      return agent
    } catch (error) {
      this.#failures.delete(name)
      throw error
    }
  }

  async dispose(agent: Agent): Promise<void> {
    try {
      await agent.dispose()
    } finally {
      this.#failures.delete(this.#names.get(agent)!)
    }
  }
}

const nameOf = (key: ConversationKey, sessionId: SessionId) => `${key} ${sessionId}`

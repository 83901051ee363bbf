import { AGENT_NEVER_CLOSED, AGENT_NEVER_OPENED } from '../../../machines/failures.ts'
import type { ConversationKey, SessionId } from '../../../machines/ids.ts'
import type { Failure } from '../../../machines/vocabulary.ts'
import { AgentError, type Agent, type AgentHost, type OpenRequest } from '../ports/agents.ts'

/**
 * Makes sure that a conversation never has two agents on its session. If dsh is too slow to open or close an agent, the
 * actor unloads and leaves that agent behind. Until it has gone, opening the session again fails with a temporary
 * error, so the task backs off without holding a slot.
 */
export class HeldSessions {
  readonly #host: AgentHost
  /** For each session that has an agent, the failure that a second opening gets. See `nameOf` for the keys. */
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

/** Imports can bind two conversations to one session, so the name includes the conversation. */
const nameOf = (key: ConversationKey, sessionId: SessionId) => `${key} ${sessionId}`

/** A task's messages in its agent's inbox, which people in the chat and background jobs also write to. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import type { Delegation, Initiator } from './delegation.ts'

export class TaskInbox {
  readonly #agent: Agent
  readonly #delegation: Delegation
  /** The id of the prompt, or of the node's latest message after it. */
  #sentId: string | undefined

  constructor(agent: Agent, delegation: Delegation) {
    this.#agent = agent
    this.#delegation = delegation
  }

  /** The task's messages that no turn has taken up yet. */
  get queued(): UserMessage[] {
    const { nextStep, nextTurn } = this.#agent.inbox
    return [...nextStep, ...nextTurn].filter((message) => this.initiatorOf(message) === 'task')
  }

  send(message: UserMessage): void {
    this.#sentId = message.id
    this.#agent.followup(message)
  }

  initiatorOf(message: UserMessage): Initiator {
    return message.id === this.#sentId ? 'task' : this.#delegation.initiatorOf(message)
  }

  /** dsh would slip this new message into the open turn. If that turn is another party's, the message gets its own. */
  keepApart(message: UserMessage, isTasksTurn: boolean): void {
    const { inbox, status } = this.#agent
    if (status === 'idle' || !inbox.nextStep.includes(message)) return
    if (this.initiatorOf(message) !== (isTasksTurn ? 'other' : 'task')) return
    inbox.remove(message.id)
    inbox.append('next-turn', message)
  }

  withdraw(): void {
    for (const { id } of this.queued) this.#agent.inbox.remove(id)
  }

  /** After a turn that fails or is cancelled, dsh goes idle and leaves its queue lying. Sending again wakes it. */
  resendIfStalled(): void {
    for (const message of this.queued) {
      if (this.#agent.status !== 'idle') return
      this.#agent.inbox.remove(message.id)
      this.#agent.followup(message)
    }
  }
}

import type { OpenTask } from '../../../machines/conversation.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { TurnOutcome } from '../../../machines/turn.ts'
import { totalTokens } from '../../../machines/usage.ts'
import type { Usage } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Services } from '../services.ts'

/**
 * Adds the tokens that one agent spends to its task's earlier count. The meter outlasts a turn, as background work
 * can.
 */
export class TokenMeter {
  readonly #services: Services
  readonly #task: OpenTask
  readonly #record: (usage: Usage) => Promise<void>
  #taskTokens: number
  /** Resolves once the latest token report is stored. Reports are handled in order, so the earlier ones are too. */
  #recorded = Promise.resolve()

  constructor(services: Services, task: OpenTask, record: (usage: Usage) => Promise<void>) {
    this.#services = services
    this.#task = task
    this.#record = record
    this.#taskTokens = totalTokens(task.usage)
  }

  get taskId(): TaskId {
    return this.#task.id
  }

  spend(usage: Usage): void {
    this.#taskTokens += totalTokens(usage)
    this.#recorded = this.#record(usage)
  }

  /**
   * The outcome that must end the turn if the task or its caller has no tokens left, or `undefined` if it may go on.
   */
  async check(): Promise<TurnOutcome | undefined> {
    const { tokenBudgets, log } = this.#services
    try {
      const failure = await tokenBudgets.check(this.#task.caller, this.#taskTokens, this.#recorded)
      return failure && { kind: 'failed', failure }
    } catch (error) {
      log.warn("could not read a caller's budget", { taskId: this.#task.id, error: describeError(error) })
      return { kind: 'interrupted' }
    }
  }
}

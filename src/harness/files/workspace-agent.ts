/** Looks after a conversation's directory around each turn of its agent. */
import type { Agent as DshAgent } from '@deepseek-ai/dsh-agent'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import type { Agent, Prompt, TurnListener, TurnResult } from '../../runtime/ports/agents.ts'
import { outcomeOfError } from '../outcome.ts'
import type { Workspace } from '../workspaces.ts'

export class WorkspaceAgent implements Agent {
  readonly #agent: Agent
  readonly #workspace: Workspace
  readonly #log: Log
  readonly #disposers: (() => unknown)[]
  /** Aborts with the outcome of a run that is cut short. */
  #ending = new AbortController()

  constructor(agent: Agent, { ctx }: DshAgent, workspace: Workspace, log: Log) {
    this.#agent = agent
    this.#workspace = workspace
    this.#log = log
    this.#disposers = [
      ctx.on('session/event', (_session, event) => {
        if (workspace.memory.record(event)) void this.#remember()
      }),
    ]
  }

  async run(prompt: Prompt, listener: TurnListener): Promise<TurnResult> {
    const { signal } = (this.#ending = new AbortController())
    try {
      await this.#workspace.enter()
      signal.throwIfAborted()
      const result = await this.#agent.run(prompt, listener)
      await this.#remember()
      return result
    } catch (error) {
      if (signal.aborted) return { kind: signal.reason as 'stopped' | 'interrupted', answer: '' }
      this.#log.warn('a turn could not run', { taskId: prompt.taskId, error: describeError(error) })
      return { ...outcomeOfError(error), answer: '' }
    }
  }

  stop(): void {
    this.#ending.abort('stopped')
    this.#agent.stop()
  }

  flush(): Promise<number> {
    return this.#agent.flush()
  }

  async dispose(): Promise<void> {
    this.#ending.abort('interrupted')
    for (const dispose of this.#disposers.splice(0)) dispose()
    await this.#agent.dispose()
  }

  /** The sample is taken again at the next tool call, and at the end of every turn. */
  async #remember(): Promise<void> {
    await this.#workspace.memory.save().catch((error: unknown) => {
      this.#log.warn("could not note a conversation's files", { error: describeError(error) })
    })
  }
}

/**
 * Wraps an agent with the work on its directory: the checkout before each turn, and the file sample and patch
 * after it.
 */
import type { Agent as DshAgent } from '@deepseek-ai/dsh-agent'
import type { TurnOutcome } from '../../../machines/turn.ts'
import type { RepositoryChoice } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import type { Agent, Prompt, TurnListener, TurnResult } from '../../runtime/ports/agents.ts'
import type { Quota } from '../../workspaces/quota.ts'
import type { Repositories } from '../../workspaces/repositories/repositories.ts'
import type { Sandbox } from '../../workspaces/sandbox/sandboxes.ts'
import { listenTo } from '../agent-events.ts'
import { outcomeOfError } from '../outcome.ts'
import type { Workspace } from '../workspaces.ts'
import { publishChanges } from './changes.ts'
import { chargeWrites } from './quota.ts'

export interface WorkspaceAgentParts {
  readonly workspace: Workspace
  readonly quota: Quota | undefined
  readonly repositories: Repositories
  readonly repository: RepositoryChoice | undefined
  readonly sandbox: () => Promise<Sandbox | undefined>
  /** A checkout or a patch that fails while dsh goes down has only been interrupted. */
  readonly closing: AbortSignal
  readonly log: Log
}

export class WorkspaceAgent implements Agent {
  readonly #agent: Agent
  readonly #parts: WorkspaceAgentParts
  readonly #disposers: (() => unknown)[]
  /** Aborts with the outcome of a run that is cut short. */
  #ending = new AbortController()
  #running: Promise<unknown> | undefined

  constructor(agent: Agent, dshAgent: DshAgent, parts: WorkspaceAgentParts) {
    this.#agent = agent
    this.#parts = parts
    const { workspace, quota } = parts
    this.#disposers = [
      listenTo(dshAgent, {
        'session/event': (event) => {
          if (workspace.memory.record(event)) void this.#saveSample()
        },
      }),
    ]
    if (!quota) return
    this.#disposers.push(
      chargeWrites(dshAgent, quota, workspace.directory, (failure) => this.#end({ kind: 'failed', failure })),
    )
  }

  get sessionBytes(): number {
    return this.#agent.sessionBytes
  }

  run(prompt: Prompt, listener: TurnListener): Promise<TurnResult> {
    this.#ending = new AbortController()
    const result = this.#run(prompt, listener, this.#ending.signal)
    // The result holds the whole answer, which an idle agent must not keep.
    this.#running = result.then(() => {})
    return result
  }

  stop(): void {
    this.#end({ kind: 'stopped' })
  }

  flush(): Promise<number> {
    return this.#agent.flush()
  }

  async dispose(): Promise<void> {
    this.#ending.abort({ kind: 'interrupted' })
    await Promise.all([this.#agent.dispose(), this.#running])
    for (const dispose of this.#disposers.splice(0)) dispose()
  }

  async #run(prompt: Prompt, listener: TurnListener, signal: AbortSignal): Promise<TurnResult> {
    let result: TurnResult | undefined
    try {
      await this.#prepare(prompt, signal)
      signal.throwIfAborted()
      result = await this.#agent.run(prompt, listener)
      await this.#saveSample()
      if (result.kind === 'stopped') signal.throwIfAborted()
      if (result.kind === 'completed' || result.kind === 'failed')
        await this.#publishPatch(prompt, listener, signal)
      return result
    } catch (error) {
      const soFar = { answer: result?.answer ?? '', isJson: result?.isJson }
      if (this.#parts.closing.aborted) return { kind: 'interrupted', ...soFar }
      if (signal.aborted) return { ...(signal.reason as TurnOutcome), ...soFar }
      this.#parts.log.warn('a turn could not run', { taskId: prompt.taskId, error: describeError(error) })
      // The turn's own failure came first, and matters more to the caller.
      if (result?.kind === 'failed') return result
      return { ...outcomeOfError(error), ...soFar }
    }
  }

  /** A fetch can take minutes, so it is part of the turn, which has the longer deadline and can be cancelled. */
  async #prepare({ caller }: Prompt, signal: AbortSignal): Promise<void> {
    const { workspace, quota, repositories, repository: choice } = this.#parts
    const { directory, memory } = workspace
    await workspace.enter()
    if (choice)
      await repositories.provide({ directory, choice, caller, quota, isInUse: memory.isInUse, signal })
  }

  async #publishPatch(prompt: Prompt, listener: TurnListener, signal: AbortSignal): Promise<void> {
    const { workspace, quota, repository, sandbox } = this.#parts
    if (!repository || !workspace.memory.isInUse) return
    const { directory } = workspace
    await publishChanges({ prompt, listener }, { directory, quota, sandbox: await sandbox(), signal })
  }

  #end(outcome: TurnOutcome): void {
    this.#ending.abort(outcome)
    this.#agent.stop()
  }

  /** A failure is only logged, since the sample is taken again at the next tool call or at the end of the turn. */
  async #saveSample(): Promise<void> {
    await this.#parts.workspace.memory.save().catch((error: unknown) => {
      this.#parts.log.warn("could not note a conversation's files", { error: describeError(error) })
    })
  }
}

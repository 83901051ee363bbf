/** The subagents and background jobs that one task started. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionId, UserMessage } from '@deepseek-ai/dsh-session'
import { textIn } from './transcript.ts'
import { producerOf } from './compat/events.ts'
import { jobsOf, killJob, stopSubagents, type JobSnapshot } from './compat/jobs.ts'

/** On whose behalf a message comes. `context` is information that dsh adds to whichever turn is running. */
export type Initiator = 'task' | 'other' | 'context'

export class Delegation {
  readonly #ctx: Context
  readonly #agent: Agent
  readonly #earlierJobs: ReadonlySet<string>
  readonly #subagents = new Map<SessionId, 'running' | 'ended'>()

  constructor(ctx: Context, agent: Agent) {
    this.#ctx = ctx
    this.#agent = agent
    this.#earlierJobs = new Set(this.#jobs().map(({ id }) => id))
  }

  started(subagent: SessionId): void {
    this.#subagents.set(subagent, 'running')
  }

  ended(subagent: SessionId): void {
    if (this.#subagents.has(subagent)) this.#subagents.set(subagent, 'ended')
  }

  /** Whether any of the task's subagents is still running. */
  get isBusy(): boolean {
    return [...this.#subagents.values()].includes('running') || this.#subagentJobs().length > 0
  }

  /** The kind of tool that started work which is still running: a subagent, or a job such as a shell command. */
  get backgroundTool(): string | undefined {
    if (this.isBusy) return 'subagent'
    return this.#jobs().find(({ id, finishedAt }) => finishedAt === undefined && !this.#earlierJobs.has(id))
      ?.kind
  }

  /** On whose behalf a message other than the prompt wakes the agent. */
  initiatorOf(message: UserMessage): Initiator {
    const { source, content } = message
    if (source.kind === 'user') return 'other'
    if (source.kind === 'subagent-settled' || source.kind === 'subagent-report') {
      return this.#subagents.has(source.senderSessionId) ? 'task' : 'other'
    }
    if (producerOf(message) !== 'tool-jobs') return 'context'
    // A job's notice names it nowhere but in its text.
    const job = this.#jobs().find(({ id }) => textIn(content).startsWith(`background job ${id} `))
    if (!job || this.#earlierJobs.has(job.id)) return 'other'
    return job.kind === 'subagent' ? 'task' : 'context'
  }

  async halt(): Promise<void> {
    if (!this.isBusy) return
    for (const job of this.#subagentJobs()) killJob(this.#ctx, this.#agent, job)
    await stopSubagents(this.#ctx, this.#agent, [...this.#subagents.keys()])
  }

  /** dsh runs a one-shot subagent as a background job, and tells the agent of its result in that job's notice. */
  #subagentJobs(): JobSnapshot[] {
    return this.#jobs().filter(
      ({ id, kind, finishedAt }) =>
        kind === 'subagent' && finishedAt === undefined && !this.#earlierJobs.has(id),
    )
  }

  #jobs(): JobSnapshot[] {
    return jobsOf(this.#ctx, this.#agent)
  }
}

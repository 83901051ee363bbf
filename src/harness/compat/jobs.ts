/**
 * dsh's background jobs and subagents, neither of which a profile need have. Later versions take a session's id where
 * these take an agent, and never run a subagent as a job.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { JobSnapshot } from '@deepseek-ai/dsh-jobs'
import type { SessionId } from '@deepseek-ai/dsh-session'

export type { JobSnapshot }

/** The agent's own jobs, and those that nobody owns. */
export function jobsOf(ctx: Context, agent: Agent): JobSnapshot[] {
  return ctx.get('jobs')?.list(agent) ?? []
}

export function killJob(ctx: Context, agent: Agent, { id }: JobSnapshot): void {
  ctx.get('jobs')?.kill(id, agent)
}

export function onJobsChanged(ctx: Context, listener: () => void): (() => void) | undefined {
  return ctx.get('jobs')?.onJobsChanged(listener)
}

export async function stopSubagents(ctx: Context, parent: Agent, ids: SessionId[]): Promise<void> {
  await ctx.get('subagents')?.drainContinuableChildren(parent, ids)
}

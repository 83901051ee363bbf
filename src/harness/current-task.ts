/** Says for whom a dsh agent is working: for a task, or for a person in the chat. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import type { Run } from './run.ts'
import { eventsOf } from './compat/events.ts'

export type RunningTask = Pick<
  Run,
  'prompt' | 'listener' | 'ask' | 'checkpoints' | 'replay' | 'wasInterrupted' | 'waitForSubagents'
>

/** Each agent's latest run. A subagent has the run that started it. */
const runs = new WeakMap<Agent, Run>()

/**
 * The task that the agent, or a subagent at any depth, is working for now. There is none in a turn that
 * a person or a background job started.
 */
export function taskOf(agent: Agent | undefined): RunningTask | undefined {
  return agent && workingRun(agent)
}

/** Like `taskOf`, but there is none for a subagent. */
export function ownTaskOf(agent: Agent | undefined): Run | undefined {
  const run = agent && runs.get(agent)
  return run?.isInTurnOf(agent) ? run : undefined
}

/** Whether a person in the chat started the open turn. Only then is anybody there to answer a dialog in dsh's UI. */
export function isAttended(agent: Agent | undefined): boolean {
  if (!agent || agent.status === 'idle' || taskOf(agent)) return false
  const latest = eventsOf(agent.session).findLast(
    (event) =>
      event.type === 'turn/start' || (event.type === 'user/message' && event.data.source.kind === 'user'),
  )
  // A task's own turn can outlast its run, if it is slow to stop.
  return latest?.type === 'user/message' && !isTaskPrompt(agent, latest.data)
}

export function isTaskPrompt(agent: Agent, { id }: UserMessage): boolean {
  return id === runs.get(agent)?.prompt.id
}

/** The run that last set the agent to work, even if its task has ended since. There is none during a person's turn. */
export function latestRun(ctx: Context, agent: Agent): Run | undefined {
  const parent = parentOf(ctx, agent)
  if (parent) return runs.get(agent) ?? latestRun(ctx, parent)
  return runs.has(agent) && !isAttended(agent) ? runs.get(agent) : undefined
}

/** The conversation's own agent, for a subagent at any depth. */
export function rootOf(ctx: Context, agent: Agent): Agent {
  const parent = parentOf(ctx, agent)
  return parent ? rootOf(ctx, parent) : agent
}

export function assignRun(agent: Agent, run: Run): void {
  runs.set(agent, run)
}

/** Assigns each new subagent to the run that its parent is working for. */
export function followSubagents(ctx: Context): void {
  ctx.on('agent/created', ({ agent }) => {
    const parent = parentOf(ctx, agent)
    const run = parent && workingRun(parent)
    if (run) assignRun(agent, run)
  })
}

function parentOf(ctx: Context, { session }: Agent): Agent | undefined {
  const { parentSession, origin } = session.header
  return origin === 'subagent' && parentSession ? ctx.agents.get(parentSession) : undefined
}

function workingRun(agent: Agent): Run | undefined {
  const run = runs.get(agent)
  return run?.occupies(agent) ? run : undefined
}

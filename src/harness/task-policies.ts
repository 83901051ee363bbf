/**
 * Holds a task to the node's sandbox mode and approval policy. A person can switch both in dsh's chat at any time,
 * and the switch stays in the session, so they are set again whenever work for a task is about to depend on them.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { Caller } from '../../machines/vocabulary.ts'
import { producerOf } from './compat/events.ts'
import { applyPolicies, type Policies } from './compat/policies.ts'
import { isTaskPrompt, latestRun, rootOf, taskOf } from './current-task.ts'

/** For each conversation's agent, the policies of its latest task. */
const inForce = new WeakMap<Agent, Policies>()

export function setTaskPolicies(
  agent: Agent,
  { access }: Caller,
  { sandboxMode, approvalPolicy }: Policies,
): void {
  inForce.set(agent, { sandboxMode, approvalPolicy: access === 'full' ? approvalPolicy : 'never' })
  // A person's turn that the task waits behind keeps what that person chose.
  if (agent.status === 'idle') restore(agent, agent)
}

export function keepTaskPolicies(ctx: Context): void {
  // The policies must be back before dsh builds the system prompt, which states them.
  ctx.on('agent/inbox/claimed', ({ agent, message }) => {
    if (isTaskPrompt(agent, message)) restore(agent, agent)
  })
  // dsh's notice of a switch would tell the task's model of a policy that does not hold for it.
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter' || !taskOf(agent)) return decision
    const messages = decision.messages.filter((message) => producerOf(message) !== 'user-approval')
    return { ...decision, messages }
  })
  ctx.on('tools/pre-execute', ({ agent }, next) => {
    if (agent && latestRun(ctx, agent)) restore(agent, rootOf(ctx, agent))
    return next()
  })
}

/** Applies the policies of the root agent's task. A subagent never asks for approval, since nobody could answer it. */
function restore(agent: Agent, root: Agent): void {
  const policies = inForce.get(root)
  if (policies) applyPolicies(agent, agent === root ? policies : { ...policies, approvalPolicy: 'never' })
}

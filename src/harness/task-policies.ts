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

/** Those of the latest task of each conversation's agent. */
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
  // Before the model is told what it may do.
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

/** A subagent keeps the mode that its parent had as it began, and has nobody to ask. */
function restore(agent: Agent, root: Agent): void {
  const policies = inForce.get(root)
  if (policies) applyPolicies(agent, agent === root ? policies : { ...policies, approvalPolicy: 'never' })
}

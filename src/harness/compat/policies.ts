/** A session's own sandbox mode and approval policy. Later versions have only the services' `overrideOf` to read them. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { setSandboxMode } from '@deepseek-ai/dsh-sandbox-policy'
import { setApprovalPolicy } from '@deepseek-ai/dsh-user-approval'
import type { AgentSettings } from '../options.ts'

export type Policies = Pick<AgentSettings, 'sandboxMode' | 'approvalPolicy'>

/** The settings of today hold for an old session too. */
export function applyPolicies({ ctx, session }: Agent, { sandboxMode, approvalPolicy }: Policies): void {
  if (ctx.get('sandboxPolicy')?.overrideOf(session) !== sandboxMode) setSandboxMode(session, sandboxMode)
  if (ctx.get('approval')?.overrideOf(session) !== approvalPolicy) setApprovalPolicy(session, approvalPolicy)
}

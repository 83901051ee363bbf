/** What a dsh agent gains while it serves a conversation. A borrowed one gives all of it back. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { effectiveSandboxMode, setSandboxMode } from '@deepseek-ai/dsh-sandbox-policy'
import { effectiveApprovalPolicy, setApprovalPolicy } from '@deepseek-ai/dsh-user-approval'
import { routeApprovals } from './tools/approvals.ts'
import { ignoreMentions } from './mentions.ts'
import type { AgentSettings } from './options.ts'
import { publishTool } from './tools/publish.ts'
import { ASK_TOOL, durableAskTool } from './tools/questions.ts'
import { isAttended } from './current-task.ts'

export function equip(agent: Agent, cwd: string): (() => void)[] {
  const { tools } = agent.ctx
  const ask = tools.get(ASK_TOOL, agent)
  return [
    keepCancelCausesPlain(agent),
    leaveOutWebSurface(agent),
    ...routeApprovals(agent),
    ...ignoreMentions(agent),
    ...(ask ? [tools.register(durableAskTool(ask))] : []),
    tools.register(publishTool(cwd)),
    // A plan's review goes straight to the UI, where the task would wait for a person who is not there.
    tools.guard((exec) =>
      exec.name === 'exit_plan_mode' && !isAttended(agent)
        ? 'nobody can review a plan here; give it as your answer'
        : undefined,
    ),
  ]
}

/**
 * Node's `fetch` puts a stack trace on the reason for which it was aborted. dsh then cannot store that
 * reason, and a turn that is cancelled before the model's first byte never records its end.
 */
function keepCancelCausesPlain({ ctx }: Agent): () => void {
  return ctx.on('agent/request', ({ signal }, next) => {
    signal.addEventListener('abort', freezeReason)
    return next()
  })
}

function freezeReason(this: AbortSignal): void {
  Object.freeze(this.reason)
}

/**
 * dsh tells the model that its user is at the web UI, which a caller is not. The UI's address can also change with a
 * restart or a takeover, and the model's cache of the whole conversation would be lost with it.
 */
function leaveOutWebSurface({ ctx }: Agent): () => void {
  return ctx.on('system-prompt/assemble', async (_assembly, _context, next) => {
    const assembly = await next()
    return { ...assembly, sections: assembly.sections.filter(({ name }) => name !== 'app:web-surface') }
  })
}

/** The settings of today hold for an old session too. */
export function applyPolicies({ session }: Agent, { sandboxMode, approvalPolicy }: AgentSettings): void {
  if (effectiveSandboxMode(session.events) !== sandboxMode) setSandboxMode(session, sandboxMode)
  if (effectiveApprovalPolicy(session.events) !== approvalPolicy) setApprovalPolicy(session, approvalPolicy)
}

/** Adds the node's tools and hooks to a dsh agent. They are removed again when a borrowed agent goes back to the UI. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { routeApprovals } from './tools/approvals.ts'
import { ignoreMentions } from './mentions.ts'
import { publishTool } from './tools/publish.ts'
import { ASK_TOOL } from './tools/ask-arguments.ts'
import { durableAskTool } from './tools/questions.ts'
import { isAttended } from './current-task.ts'

export function equip(agent: Agent, cwd: string): (() => void)[] {
  const { tools } = agent.ctx
  const ask = tools.get(ASK_TOOL, agent)
  return [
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

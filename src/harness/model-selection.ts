import type { Context } from '@deepseek-ai/cordis'
import type { ModelSelection } from '@deepseek-ai/dsh-agent'
import { ReasoningEffortId } from '@deepseek-ai/dsh-llm'
import type { AgentSettings } from './options.ts'

/** The model on which an agent's new conversations start. dsh's defaults fill in what the settings leave out. */
export function selectModel(
  ctx: Context,
  { provider, model, reasoningEffort }: AgentSettings,
): ModelSelection {
  const standard = ctx.agentDefaultModel.currentSelection()
  // The default's effort was chosen for the default's model, and another model may not support it.
  const chosen = model === null ? standard : { provider: provider ?? standard.provider, model }
  return reasoningEffort === null
    ? chosen
    : { ...chosen, reasoningEffort: ReasoningEffortId(reasoningEffort) }
}

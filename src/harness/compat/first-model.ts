/** Later versions take the reasoning effort in `agentOptions`, and give `setup` its agent as a second argument. */
import type { Context } from '@deepseek-ai/cordis'
import { installModelSelection, type ModelSelection } from '@deepseek-ai/dsh-agent'

/** For an agent's `setup`. Only the first request needs the settings' effort. After it, a switch in the UI must win. */
export function selectFirstModel(agentCtx: Context, model: ModelSelection): void {
  installModelSelection(agentCtx, {
    get current() {
      return agentCtx.agent?.session.requestHeader() ? undefined : model
    },
    assembled: undefined,
  })
}

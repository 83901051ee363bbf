import { agentUnavailable } from '../../machines/failures.ts'
import { noSuchAgent, settingsOfAgent, type AgentId } from '../common/agents.ts'
import { AgentError } from '../runtime/ports/agents.ts'
import type { AgentSettings, HostOptions } from './options.ts'

/** A named agent's settings, for a new message. Throws a `Refusal` if the settings have no such agent. */
export function settingsToAdmit(options: HostOptions, agent: AgentId): AgentSettings {
  const settings = settingsOfAgent(options, agent)
  if (settings) return settings
  throw noSuchAgent(agent!)
}

/** A named agent's settings, for an accepted task. If the agent has been removed since, the task fails. */
export function settingsToRun(options: HostOptions, agent: AgentId): AgentSettings {
  const settings = settingsOfAgent(options, agent)
  if (settings) return settings
  const remedy = 'The conversation works again once an operator restores it'
  throw new AgentError(agentUnavailable(`${noSuchAgent(agent!).message}. ${remedy}`))
}

import { agentUnavailable } from '../../machines/failures.ts'
import { noSuchAgent, settingsOfAgent, type AgentId } from '../common/agents.ts'
import { AgentError } from '../runtime/ports/agents.ts'
import type { AgentSettings, HostOptions } from './options.ts'

/** For a message that is being taken in. Throws a `Refusal` if the settings have no such agent. */
export function settingsToAdmit(options: HostOptions, agent: AgentId): AgentSettings {
  const settings = settingsOfAgent(options, agent)
  if (settings) return settings
  throw noSuchAgent(agent!)
}

/** For a task that was accepted. If its agent has been removed since, it fails: no other's settings will do. */
export function settingsToRun(options: HostOptions, agent: AgentId): AgentSettings {
  const settings = settingsOfAgent(options, agent)
  if (settings) return settings
  const remedy = 'The conversation works again once an operator restores it'
  throw new AgentError(agentUnavailable(`${noSuchAgent(agent!).message}. ${remedy}`))
}

import { agentPath, nameOfAgent, overridden } from '../common/agents.ts'
import type { Config } from '../config/config.ts'
import type { Status } from './api.ts'

export function describeAgents({ agent, agents, card }: Config): Status['agents'] {
  if (agents.length === 0) return undefined
  return [undefined, ...agents].map((own) => {
    const { model, preset, maxTokensPerTask } = overridden<Config['agent']>(agent, own)
    const { name, description } = overridden<Config['card']>(card, own?.card)
    return {
      id: nameOfAgent(own?.id),
      name,
      description,
      path: agentPath(own?.id),
      model,
      preset,
      maxTokensPerTask,
    }
  })
}

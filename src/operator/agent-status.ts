import { agentPath, nameOfAgent, overridden } from '../common/agents.ts'
import type { Config } from '../config/config.ts'
import type { Status } from './api.ts'

export function describeAgents({ agent, agents }: Config): Status['agents'] {
  if (agents.length === 0) return undefined
  return [undefined, ...agents].map((own) => {
    const { model, preset } = overridden<Config['agent']>(agent, own)
    return { id: nameOfAgent(own?.id), path: agentPath(own?.id), model, preset }
  })
}

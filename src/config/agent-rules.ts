/** Checks the named agents against each other, and against the callers' lists of agents. */
import { DEFAULT_AGENT, overridden } from '../common/agents.ts'
import type { Row } from './schema.ts'

export function* agentRules(row: Row) {
  const { agent, agents } = row
  if (lacksModel(agent)) yield 'agent.provider: goes only with agent.model'
  for (const [index, own] of agents.entries()) {
    const key = `agents[${index}]`
    if (agents.findIndex(({ id }) => id === own.id) < index)
      yield `${key}.id: takes an id that no other agent has`
    if (own.provider !== null && lacksModel(overridden<Row['agent']>(agent, own)))
      yield `${key}.provider: goes only with a model`
  }
  yield* callerRules(row)
}

/** A provider needs a model too, because dsh's default model only works with its default provider. */
function lacksModel({ provider, model }: Row['agent']): boolean {
  return provider !== null && model === null
}

function* callerRules({ agents, auth: { clients, jwt } }: Row) {
  const names = [DEFAULT_AGENT, ...agents.map(({ id }) => id)]
  const grants = (jwt?.grants ?? []).map((grant, index) => [`auth.jwt.grants[${index}]`, grant] as const)
  const callers = clients.map((client, index) => [`auth.clients[${index}]`, client] as const)
  for (const [key, caller] of [...callers, ['auth.jwt', jwt] as const, ...grants]) {
    if (caller?.agents?.some((name) => !names.includes(name)))
      yield `${key}.agents: takes only ${DEFAULT_AGENT} and ids that are listed under agents`
  }
  for (const [key, grant] of grants) {
    if (grant.agents.length > 0 && jwt?.agents === null)
      yield `${key}.agents: goes only with auth.jwt.agents, without which every subject may call every agent`
  }
}

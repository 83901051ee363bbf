/** Finds the agent that a request is for. HTTP names it in the path, and gRPC in the tenant or a header. */
import { agentNamed, AGENTS_PATH, noSuchAgent, overridden, type AgentId } from '../../common/agents.ts'
import { Fault } from './fault.ts'
import type { CardSettings, DoorSettings } from './settings.ts'

export type CardSections = Pick<DoorSettings, 'card' | 'agents'>

export const AGENT_METADATA = 'a2a-agent'

/**
 * HTTP+JSON puts the tenant first in a path. With these endings, `/agents/…` is a call for a tenant named
 * `agents`.
 */
const TENANT_ROUTE = /^(?:tasks|extendedAgentCard|message:\w+)$/

/** Takes `/agents/<id>` off the start of a tenant or path. `name` is unchecked. */
export function splitAgent(address: string): { readonly name?: string; readonly rest: string } {
  if (!address.startsWith(AGENTS_PATH)) return { rest: address }
  const [name = '', ...rest] = address.slice(AGENTS_PATH.length).split('/')
  return { name, rest: rest.join('/') }
}

/** The agent that a path names, and the path within that agent's server. */
export function locateAgent(path: string): { readonly agent: AgentId; readonly path: string } {
  const { name, rest } = splitAgent(path)
  if (name === undefined || TENANT_ROUTE.test(name)) return { agent: undefined, path }
  return { agent: agentNamed(name), path: `/${rest.replace(/^\/+/, '')}` }
}

/** The `card` section with one agent's overrides applied. Throws a `Fault` if there is no such agent. */
export function cardOf({ card, agents }: CardSections, agent: AgentId): CardSettings {
  if (agent === undefined) return card
  const own = agents.find(({ id }) => id === agent)
  if (own) return overridden(card, own.card)
  // A client that resolves the card's path against an address with no final slash loses the agent's id.
  const message =
    agent === '.well-known'
      ? `an agent's card is at ${AGENTS_PATH}<id>/.well-known/agent-card.json. End the agent's address with a slash`
      : noSuchAgent(agent).message
  throw new Fault('AGENT_NOT_FOUND', message)
}

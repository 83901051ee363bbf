/** Named agents: their ids and addresses, and how their settings fall back on the default agent's. */
import { invalid, type Refusal } from '../../machines/refusal.ts'

/** What settings, commands and reports call the agent at the root. Facts give it no id at all. */
export const DEFAULT_AGENT = 'default'

/** An id is safe as it stands in a path, a header and a metric's label. */
export const AGENT_ID = /^[a-z\d][a-z\d_-]{0,63}$/

export const AGENTS_PATH = '/agents/'

/** As in `Caller.agent`: `undefined` is the default agent. */
export type AgentId = string | undefined

export function agentNamed(name: string | undefined): AgentId {
  return name === DEFAULT_AGENT ? undefined : name
}

export function nameOfAgent(agent: AgentId): string {
  return agent ?? DEFAULT_AGENT
}

/** Where the agent is served, below the door's address. */
export function agentPath(agent: AgentId): string {
  return agent === undefined ? '' : AGENTS_PATH + agent
}

/** The id is repeated only if it could be one, since a caller chose it. */
export function noSuchAgent(agent: string): Refusal {
  return invalid(`this node has no agent ${AGENT_ID.test(agent) ? `"${agent}"` : 'with that id'}`)
}

/** Some of a section's settings. One that is `null` is left to the section. */
export type Overrides<Section> = { readonly [Key in keyof Section]?: Section[Key] | null }

export function overridden<Section extends object>(section: Section, own: Overrides<Section> = {}): Section {
  return { ...section, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== null)) }
}

interface AgentSections<Section> {
  readonly agent: Section
  readonly agents: readonly (Overrides<NoInfer<Section>> & { readonly id: string })[]
}

/** The `agent` section as it holds for one agent. `undefined`: the settings have no such agent. */
export function settingsOfAgent<Section extends object>(
  { agent, agents }: AgentSections<Section>,
  id: AgentId,
): Section | undefined {
  if (id === undefined) return agent
  const own = agents.find((each) => each.id === id)
  return own && overridden<Section>(agent, own)
}

/** Named agents: their ids and addresses, and how their settings fall back on the default agent's. */
import { invalid, type Refusal } from '../../machines/refusal.ts'

/** The name of the default agent in settings, commands and reports. In stored facts it has no id at all. */
export const DEFAULT_AGENT = 'default'

/** Such an id needs no escaping in a path, a header or a metric's label. */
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

/** The caller chose the id, so the message quotes it only if it is well formed. */
export function noSuchAgent(agent: string): Refusal {
  return invalid(`this node has no agent ${AGENT_ID.test(agent) ? `"${agent}"` : 'with that id'}`)
}

/** A named agent's own values for a section of the settings. `null` keeps the section's value. */
export type Overrides<Section> = { readonly [Key in keyof Section]?: Section[Key] | null }

export function overridden<Section extends object>(section: Section, own: Overrides<Section> = {}): Section {
  return { ...section, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== null)) }
}

interface AgentSections<Section> {
  readonly agent: Section
  readonly agents: readonly (Overrides<NoInfer<Section>> & { readonly id: string })[]
}

/** The `agent` section with one agent's overrides applied, or `undefined` if there is no such agent. */
export function settingsOfAgent<Section extends object>(
  { agent, agents }: AgentSections<Section>,
  id: AgentId,
): Section | undefined {
  if (id === undefined) return agent
  const own = agents.find((each) => each.id === id)
  return own && overridden<Section>(agent, own)
}

/** Which agents each caller may call, as further entries of a roster. Losing one is then a revocation like any other. */
import { DEFAULT_AGENT } from '../common/agents.ts'
import { agentListsOf, rosterOf, type Roster } from '../common/roster.ts'
import type { Config } from '../config/config.ts'

/** No client's id begins with a space, and no agent's has a slash. */
const REACH = /^ (?<agent>[^/]+)\/(?<entry>.*)$/su

export function reachKey(entry: string, agentName: string): string {
  return ` ${agentName}/${entry}`
}

export function reachIn(config: Config): Roster {
  const lists = agentListsOf(config.auth)
  const all = agentNamesIn(config)
  const keys = [...rosterOf(config.auth).keys()].flatMap((entry) =>
    (lists.get(entry) ?? all).map((name) => reachKey(entry, name)),
  )
  return new Map(keys.map((key) => [key, 'workspace']))
}

/** Removing an agent revokes nobody: its tasks and webhooks stay, for when it is restored. */
export function isOfRemovedAgent(key: string, config: Config): boolean {
  const agent = REACH.exec(key)?.groups?.agent
  return agent !== undefined && !agentNamesIn(config).includes(agent)
}

/** The caller's own entry, for any key of a roster. */
export function callerIn(key: string): string {
  return REACH.exec(key)?.groups?.entry ?? key
}

function agentNamesIn({ agents }: Config): string[] {
  return [DEFAULT_AGENT, ...agents.map(({ id }) => id)]
}

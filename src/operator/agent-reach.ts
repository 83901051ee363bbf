/**
 * A caller's right to call one agent is its "reach". Each such right is written as a further entry of the roster,
 * so that losing it is handled like any other revocation.
 */
import { DEFAULT_AGENT } from '../common/agents.ts'
import { agentListsOf, rosterOf, type Roster } from '../common/roster.ts'
import type { Config } from '../config/config.ts'

/** Splits a reach key. It cannot be mistaken: no client's id begins with a space, and no agent's id has a slash. */
const REACH = /^ (?<agent>[^/]+)\/(?<entry>.*)$/su

export function reachKey(entry: string, agentName: string): string {
  return ` ${agentName}/${entry}`
}

/** One roster entry for each pair of a caller and an agent that it may call. */
export function reachIn(config: Config): Roster {
  const lists = agentListsOf(config.auth)
  const all = agentNamesIn(config)
  const keys = [...rosterOf(config.auth).keys()].flatMap((entry) =>
    (lists.get(entry) ?? all).map((name) => reachKey(entry, name)),
  )
  return new Map(keys.map((key) => [key, 'workspace']))
}

/**
 * Removing an agent from the settings revokes no caller. The agent's tasks and webhooks stay, in case it is
 * restored.
 */
export function isOfRemovedAgent(key: string, config: Config): boolean {
  const agent = REACH.exec(key)?.groups?.agent
  return agent !== undefined && !agentNamesIn(config).includes(agent)
}

/** The caller that a roster key is about, whether it is a reach key or the caller's own. */
export function callerIn(key: string): string {
  return REACH.exec(key)?.groups?.entry ?? key
}

function agentNamesIn({ agents }: Config): string[] {
  return [DEFAULT_AGENT, ...agents.map(({ id }) => id)]
}

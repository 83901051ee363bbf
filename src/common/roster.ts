/** Who may call the A2A door, and with how much access. */
import { ACCESS_LEVELS, type Access } from '../../machines/vocabulary.ts'

/** Begins the id of every caller that a JWT identifies. No named client's id may begin with it. */
export const JWT_PREFIX = 'jwt:'

/** The highest access that each caller may have. All the subjects of a JWT issuer share one entry. */
export type Roster = ReadonlyMap<string, Access>

interface Callers {
  readonly clients: readonly { readonly id: string; readonly access: Access }[]
  readonly jwt: { readonly issuer: string; readonly grants: readonly { readonly access: Access }[] } | null
}

export function rosterOf({ clients, jwt }: Callers): Roster {
  const roster = new Map(clients.map(({ id, access }) => [id, access]))
  if (jwt) roster.set(jwtCallerId(jwt.issuer, ''), highest(jwt.grants.map(({ access }) => access)))
  return roster
}

interface AgentLists {
  readonly clients: readonly { readonly id: string; readonly agents: readonly string[] | null }[]
  readonly jwt: {
    readonly issuer: string
    readonly agents: readonly string[] | null
    readonly grants: readonly { readonly agents: readonly string[] }[]
  } | null
}

/** The names of all the agents that each entry of the roster may call. An entry that may call any is left out. */
export function agentListsOf({ clients, jwt }: AgentLists): ReadonlyMap<string, readonly string[]> {
  const lists = new Map(clients.flatMap(({ id, agents }) => (agents ? [[id, agents]] : [])))
  if (jwt?.agents)
    lists.set(jwtCallerId(jwt.issuer, ''), [...jwt.agents, ...jwt.grants.flatMap(({ agents }) => agents)])
  return lists
}

/** An issuer cannot contain `#`, so the id is unambiguous. */
export function jwtCallerId(issuer: string, subject: string): string {
  return `${JWT_PREFIX}${issuer}#${subject}`
}

/** The key of a caller's entry in a roster. */
export function entryOf(callerId: string): string {
  return callerId.startsWith(JWT_PREFIX) ? callerId.slice(0, callerId.indexOf('#') + 1) : callerId
}

/** The settings that hold for a caller of the A2A door: its client's, or those of `auth.jwt`. */
export function settingsOf<Settings>(
  {
    clients,
    jwt,
  }: { readonly clients: readonly (Settings & { readonly id: string })[]; readonly jwt?: Settings | null },
  callerId: string,
): Settings | undefined {
  return callerId.startsWith(JWT_PREFIX) ? (jwt ?? undefined) : clients.find(({ id }) => id === callerId)
}

export function allows(roster: Roster, callerId: string, access: Access): boolean {
  const most = roster.get(entryOf(callerId))
  return most !== undefined && highest([most, access]) === most
}

/** The highest of these levels, or the lowest level if there are none. */
export function highest(levels: readonly Access[]): Access {
  return ACCESS_LEVELS.findLast((level) => levels.includes(level)) ?? ACCESS_LEVELS[0]
}

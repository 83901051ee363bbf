/** Filters rows by door, caller or agent. Their `owner` column is the JSON of `[door, tenant, authenticated, agent?, id]`. */
import { sql, type Expression } from 'kysely'
import type { Caller } from '../../machines/vocabulary.ts'
import { DEFAULT_AGENT } from '../common/agents.ts'

export interface CallerFilter {
  readonly door?: Caller['door']
  /** A caller's id, or its name in lists: `door:id`, or `door:tenant/id` for the tasks of one tenant. */
  readonly caller?: string
  /** An agent's id, or `default`. */
  readonly agent?: string
}

const NAME = /^(a2a|hub|operator):(.+)$/su

export function ownerMatches({ door, caller, agent }: CallerFilter): Expression<boolean> {
  const isOfDoor = door === undefined ? sql`1 = 1` : startsWith(door)
  const isCaller = caller === undefined ? sql`1 = 1` : sql.join(readingsOf(caller), sql` or `)
  const isOfAgent = agent === undefined ? sql`1 = 1` : hasAgent(agent)
  return sql<boolean>`${isOfDoor} and (${isCaller}) and ${isOfAgent}`
}

/** Every value of `CallerFilter.caller` that matches this caller. */
export function namesOf({ door, tenant, id }: Caller): string[] {
  const ids = id === '' ? [id, 'anonymous'] : [id]
  return [id, ...ids.flatMap((each) => [`${door}:${each}`, `${door}:${tenant}/${each}`])]
}

/** In an owner, an agent is the first of two strings after `true` or `false`. No id can imitate that: JSON escapes its quotes. */
function hasAgent(name: string) {
  if (name === DEFAULT_AGENT) return sql`owner not like '%e,"%","%'`
  return sql`replace(owner, ${`e,${JSON.stringify(name)},"`}, '') <> owner`
}

/** Ids and tenants may hold a colon or a slash themselves, so a name can be read in several ways. */
function readingsOf(caller: string) {
  const [, door, rest] = NAME.exec(caller) ?? []
  if (door === undefined || rest === undefined) return [hasId(caller)]
  const withTenant = [...rest.matchAll(/\//g)].map(({ index }) => ({
    start: startsWith(door, rest.slice(0, index)),
    id: rest.slice(index + 1),
  }))
  const named = [{ start: startsWith(door), id: rest }, ...withTenant].flatMap(({ start, id }) =>
    (id === 'anonymous' ? [id, ''] : [id]).map((each) => sql`(${start} and ${hasId(each)})`),
  )
  return [hasId(caller), ...named]
}

function startsWith(...fields: string[]) {
  const start = `${JSON.stringify(fields).slice(0, -1)},`
  return sql`substr(owner, 1, length(${start})) = ${start}`
}

function hasId(id: string) {
  const end = `,${JSON.stringify(id)}]`
  return sql`substr(owner, length(owner) - length(${end}) + 1) = ${end}`
}

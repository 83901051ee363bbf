/** Which owners a search for a door or a caller means. An owner is the JSON of `[door, tenant, authenticated, agent?, id]`. */
import { sql, type Expression } from 'kysely'
import type { Caller } from '../../machines/vocabulary.ts'

export interface CallerSearch {
  readonly door?: Caller['door']
  /** A caller's id, or its name in lists: `door:id`, or `door:tenant/id` for the tasks of one tenant. */
  readonly caller?: string
}

const NAME = /^(a2a|hub):(.+)$/su

export function ownerMatches({ door, caller }: CallerSearch): Expression<boolean> {
  const isOfDoor = door === undefined ? sql`1 = 1` : startsWith(door)
  const isCaller = caller === undefined ? sql`1 = 1` : sql.join(readingsOf(caller), sql` or `)
  return sql<boolean>`${isOfDoor} and (${isCaller})`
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

/** The labels of the task metrics. Their values come from the settings, so no caller can add a series. */
import { ERROR_CODES } from '../../machines/error-codes.ts'
import { NODE_RESTORED } from '../../machines/failures.ts'
import type { Caller } from '../../machines/vocabulary.ts'
import { nameOfAgent } from '../common/agents.ts'
import { JWT_PREFIX } from '../common/roster.ts'

export interface LabelSettings {
  readonly auth: { readonly clients: readonly { readonly id: string }[]; readonly jwt: object | null }
  readonly agents: readonly { readonly id: string }[]
}

type Addressed = Pick<Caller, 'door' | 'id' | 'agent'>

/** The codes that a running node gives. `restore` gives `NODE_RESTORED` to a journal that no node has open. */
export const FAILURE_CODES = Object.keys(ERROR_CODES).filter((code) => code !== NODE_RESTORED.code)

export function labelsOf(caller: Addressed) {
  return { agent: nameOfAgent(caller.agent), caller: callerLabel(caller) }
}

/** Every caller that the settings let in, once for each agent. */
export function expectedCallers({ auth, agents }: LabelSettings): Addressed[] {
  const ids = [...auth.clients.map(({ id }) => id), ...(auth.jwt ? [JWT_PREFIX] : [])]
  const callers: Addressed[] = [
    ...(ids.length > 0 ? ids : ['']).map((id) => ({ door: 'a2a' as const, id })),
    { door: 'hub', id: '' },
    { door: 'operator', id: '' },
  ]
  return [...callers, ...agents.flatMap(({ id: agent }) => callers.map((caller) => ({ ...caller, agent })))]
}

/** The hub and an identity provider have any number of callers, so each has one label for all of them. */
function callerLabel({ door, id }: Addressed): string {
  if (door !== 'a2a') return door
  return id.startsWith(JWT_PREFIX) ? 'jwt' : `a2a:${id || 'anonymous'}`
}

import { ServerCallContext } from '@a2a-js/sdk/server'
import type { Caller, TraceContext } from '../../../machines/vocabulary.ts'
import { agentNamed, type AgentId } from '../../common/agents.ts'
import { splitAgent } from './agents.ts'
import type { Identity } from './auth.ts'
import { Fault, invalid } from './fault.ts'
import type { Admission } from './gate/gate.ts'
import type { RequestMemory } from './gate/request-memory.ts'

export const VERSIONS = ['1.0', '0.3'] as const
export type Version = (typeof VERSIONS)[number]

interface CallOptions {
  readonly identity: Identity
  /** The named agent that the path or a header asks for, unchecked. */
  readonly agent?: AgentId
  readonly version: Version
  /** Aborts when the client has left or the door closes. */
  readonly signal: AbortSignal
  readonly lastEventId?: string
  /** The `Host` header. */
  readonly host?: string
  readonly trace?: TraceContext
  readonly memory?: RequestMemory
  readonly pace?: Admission['pace']
  readonly paceQuery?: Admission['paceQuery']
  /** A page of tasks ends early at this size. */
  readonly maxPageBytes?: number
}

/**
 * One request, as the handler sees it on any protocol binding. The SDK's transports pass this object through
 * unchanged, so it also carries results back that the SDK has no field for, such as an event's id.
 */
export class Call extends ServerCallContext {
  readonly identity: Identity
  readonly version: Version
  readonly signal: AbortSignal
  readonly lastEventId: string | undefined
  readonly host: string | undefined
  readonly trace: TraceContext | undefined
  readonly memory: RequestMemory | undefined
  readonly pace: Admission['pace'] | undefined
  readonly paceQuery: Admission['paceQuery'] | undefined
  readonly maxPageBytes: number | undefined
  readonly #agent: AgentId
  /** The id of the stream event that the handler yielded last. */
  eventId = 0
  /** The last event asks for input, and the stream closes after it. */
  closesOnInput = false
  /** Why the handler refused the request. */
  fault: Fault | undefined

  constructor({
    identity,
    agent,
    version,
    signal,
    lastEventId,
    host,
    trace,
    memory,
    pace,
    paceQuery,
    maxPageBytes,
  }: CallOptions) {
    super({ requestedVersion: version })
    this.identity = identity
    this.#agent = agent
    this.version = version
    this.signal = signal
    this.lastEventId = lastEventId || undefined
    this.host = host
    this.trace = trace
    this.memory = memory
    this.pace = pace
    this.paceQuery = paceQuery
    this.maxPageBytes = maxPageBytes
  }

  /** A tenant may name the agent too, as `/agents/<id>` or `/agents/<id>/<tenant>`. */
  callerIn(given: string): Caller {
    const { door, authenticated, id, access } = this.identity
    const { name, rest: tenant } = splitAgent(given)
    const agent = name === undefined ? this.#agent : agentNamed(name)
    if (this.#agent !== undefined && this.#agent !== agent)
      throw invalid('the tenant names another agent than the one that is called')
    return { door, authenticated, id, access, tenant, ...(agent !== undefined && { agent }) }
  }
}

/** Ignores a patch number. Returns `undefined` if the request names no version. */
export function parseVersion(requested: string | null | undefined): Version | undefined {
  if (!requested) return undefined
  const version = VERSIONS.find((known) => requested === known || requested.startsWith(`${known}.`))
  if (version) return version
  throw new Fault('VERSION_NOT_SUPPORTED', `A2A-Version must be one of: ${VERSIONS.join(', ')}`)
}

/** A v0.3 client need not name its version. */
export function mayBeLegacy(requested: string | undefined): boolean {
  return !requested || requested === '0.3' || requested.startsWith('0.3.')
}

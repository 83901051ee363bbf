/** What every request passes, on any binding, before its body is read: who sent it, and whether there is room. */
import type { Socket } from 'node:net'
import { principalOf } from '../../../../machines/vocabulary.ts'
import { systemClock } from '../../../common/clock.ts'
import type { Log } from '../../../common/log.ts'
import type { Budget } from '../../../runtime/admission/budget.ts'
import type { Pacing } from '../../../runtime/admission/pacing.ts'
import type { Authenticate, Identity } from '../auth.ts'
import { Fault } from '../fault.ts'
import type { Limits } from '../limits.ts'
import { AuthFailures } from './auth-failures.ts'
import { connectionLimit, Connections, type Ends } from './connections.ts'
import { Overdrafts } from './overdrafts.ts'
import { RefusedBodies } from './refused-bodies.ts'
import { RequestMemory } from './request-memory.ts'
import { Unadmitted } from './unadmitted.ts'

const MAX_LOGGED_HEADER_LENGTH = 200

type Headers = Parameters<Authenticate>[0] & { readonly 'x-forwarded-for'?: string | string[] }

export interface Admission {
  readonly identity: Identity
  readonly memory: RequestMemory
  /** Reads a body of at most `bytes`: later, if this caller's large bodies keep being refused. */
  readonly readBody: <Body>(bytes: number, read: () => Promise<Body>) => Promise<Body>
  /** To be awaited before `bytes` are parsed or encoded: large transfers take turns with other callers' work. */
  readonly pace: (bytes: number) => Promise<void>
  /** To be awaited before the reply to a request that stores no message, such as `GetTask` or one that is refused. */
  readonly paceQuery: () => Promise<void>
  /** To be called once, when the request has been served and its reply has gone out or been given up. */
  release(): void
}

interface GateOptions {
  readonly authenticate: Authenticate
  readonly limits: Limits
  readonly memory: Budget
  readonly pacing: Pacing
  readonly log: Log
}

export class Gate {
  readonly #options: GateOptions
  readonly #connections = new Connections(connectionLimit())
  readonly #refusedBodies = new RefusedBodies(systemClock)
  readonly #overdrafts = new Overdrafts()
  readonly #failures: AuthFailures
  readonly #unadmitted: Unadmitted

  constructor(options: GateOptions) {
    this.#options = options
    this.#failures = new AuthFailures(options.log)
    this.#unadmitted = new Unadmitted(options.pacing)
  }

  status() {
    return {
      connections: this.#connections.count,
      shedConnections: this.#connections.shedCount,
      bytesInFlight: this.#options.memory.used,
      authFailures: this.#failures.total,
    }
  }

  connected(socket: Socket): void {
    this.#connections.accept(socket)
  }

  async admit(headers: Headers, ends: Ends): Promise<Admission> {
    const identity = await this.#authenticate(headers, ends)
    const principal = principalOf({ ...identity, tenant: '' })
    try {
      return this.#reserve(identity, principal, ends)
    } catch (error) {
      await this.#unadmitted.pace(principal)
      throw error
    }
  }

  /** To be awaited before a request without a token is answered. A flood of one `kind` holds back no other kind. */
  paceAnonymous(kind: string, { remoteAddress }: Ends): Promise<void> {
    return this.#unadmitted.pace(`${kind} from ${remoteAddress}`)
  }

  #reserve(identity: Identity, principal: string, ends: Ends): Admission {
    const { limits, pacing } = this.#options
    limits.countRequest(identity)
    pacing.noteRequest(principal)
    const memory = new RequestMemory(this.#options.memory, this.#overdrafts, principal)
    try {
      const freeConnection = this.#connections.use(ends, principal)
      const release = () => {
        memory.release()
        freeConnection()
      }
      return {
        identity,
        memory,
        release,
        readBody: (bytes, read) => this.#refusedBodies.readBody(principal, bytes, read),
        pace: (bytes) => pacing.pace(principal, bytes),
        paceQuery: () => pacing.paceQuery(principal),
      }
    } catch (error) {
      memory.release()
      throw error
    }
  }

  async #authenticate(headers: Headers, ends: Ends): Promise<Identity> {
    try {
      return await this.#options.authenticate(headers)
    } catch (error) {
      if (error instanceof Fault && ['UNAUTHENTICATED', 'PERMISSION_DENIED'].includes(error.reason)) {
        const forwardedFor = headers['x-forwarded-for']?.toString().slice(-MAX_LOGGED_HEADER_LENGTH)
        await this.#failures.note({ address: ends.remoteAddress, forwardedFor, cause: error.message })
      }
      await this.paceAnonymous('refusal', ends)
      throw error
    }
  }
}

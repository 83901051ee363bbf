/** What one caller may use. Its tenants share the allowance, since it can invent them at will. */
import type { Identity } from './auth.ts'
import { Fault, invalid } from './fault.ts'
import type { LimitSettings } from './settings.ts'

/** Far below the depth at which a recursive encoder overflows the stack. */
const MAX_NESTING = 128

interface Allowance {
  /** A token bucket that holds one second's requests. */
  requests: number
  refilledAt: number
  streams: number
}

export class Limits {
  readonly #settings: LimitSettings
  /** One entry for each configured caller at most. */
  readonly #allowances = new Map<string, Allowance>()

  constructor(settings: LimitSettings) {
    this.#settings = settings
  }

  get openStreams(): number {
    return this.#allowances.values().reduce((sum, { streams }) => sum + streams, 0)
  }

  countRequest(caller: Identity): void {
    const rate = this.#settings.maxRequestsPerSecondPerCaller
    const allowance = this.#allowanceOf(caller)
    const now = performance.now()
    allowance.requests = Math.min(rate, allowance.requests + ((now - allowance.refilledAt) / 1000) * rate)
    allowance.refilledAt = now
    if (allowance.requests < 1)
      throw new Fault('LIMIT_REACHED', `a caller may send ${rate} requests a second`)
    allowance.requests--
  }

  /** Returns the function that gives the stream back. */
  countStream(caller: Identity): () => void {
    const limit = this.#settings.maxStreamsPerCaller
    const allowance = this.#allowanceOf(caller)
    if (allowance.streams >= limit)
      throw new Fault('LIMIT_REACHED', `a caller may have ${limit} open streams`)
    allowance.streams++
    return () => {
      allowance.streams--
    }
  }

  #allowanceOf({ id }: Identity): Allowance {
    const allowance = this.#allowances.get(id) ?? { requests: Infinity, refilledAt: 0, streams: 0 }
    this.#allowances.set(id, allowance)
    return allowance
  }
}

export function checkNesting(value: unknown, depth = 1): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return
  if (depth > MAX_NESTING) throw invalid(`the request is nested more than ${MAX_NESTING} levels deep`)
  for (const item of Array.isArray(value) ? value : Object.values(value)) checkNesting(item, depth + 1)
}

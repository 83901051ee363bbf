/** Each caller's rate and stream limits. A caller's tenants share them, since it can invent tenants at will. */
import { DAY_MS } from '../../../machines/usage.ts'
import type { Message } from '../../../machines/vocabulary.ts'
import type { Identity } from './auth.ts'
import { Fault, invalid } from './fault.ts'
import type { LimitSettings } from './settings.ts'

/** Far below the depth at which a recursive encoder overflows the stack. */
export const MAX_NESTING = 128
const FIRST_SWEEP_AT = 1000

/** A leaky bucket that holds one period's allowance. The last deposit may overfill it. */
class Bucket {
  readonly #periodMs: number
  /** The allowance in force. */
  readonly #size: () => number
  #level = 0
  #measuredAt = 0

  constructor(periodMs: number, size: () => number) {
    this.#periodMs = periodMs
    this.#size = size
  }

  get isEmpty(): boolean {
    return this.#drain() === 0
  }

  /** Throws if the bucket is full. `allowed` names the unit in the error, such as "requests a second". */
  add(amount: number, allowed: string): void {
    const size = this.#size()
    const excess = this.#drain() + 1 - size
    if (excess > 0) {
      const retryAfterMs = (excess * this.#periodMs) / size
      throw new Fault('LIMIT_REACHED', `a caller may send ${size} ${allowed}`, { retryAfterMs })
    }
    this.#level += amount
  }

  #drain(): number {
    const now = performance.now()
    this.#level = Math.max(0, this.#level - ((now - this.#measuredAt) * this.#size()) / this.#periodMs)
    this.#measuredAt = now
    return this.#level
  }
}

interface Allowance {
  readonly requests: Bucket
  readonly messageBytes: Bucket
  streams: number
}

export class Limits {
  readonly #settings: LimitSettings
  readonly #allowances = new Map<string, Allowance>()
  #sweepAt = FIRST_SWEEP_AT

  constructor(settings: LimitSettings) {
    this.#settings = settings
  }

  get openStreams(): number {
    return this.#allowances.values().reduce((sum, { streams }) => sum + streams, 0)
  }

  countRequest(caller: Identity): void {
    this.#allowanceOf(caller).requests.add(1, 'requests a second')
  }

  /**
   * Limits the disk that a caller's messages take. A caller with full access has a shell, so limiting it would
   * be pointless.
   */
  countMessage(caller: Identity, message: Message): void {
    if (caller.access === 'full') return
    this.#allowanceOf(caller).messageBytes.add(jsonBytesOf(message), 'bytes of messages a day')
  }

  /** Counts an open stream, and returns the function to call when it closes. */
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
    const known = this.#allowances.get(id)
    if (known) return known
    if (this.#allowances.size >= this.#sweepAt) this.#forgetIdle()
    const allowance = {
      requests: new Bucket(1000, () => this.#settings.maxRequestsPerSecondPerCaller),
      messageBytes: new Bucket(DAY_MS, () => this.#settings.maxMessageBytesPerDayPerCaller),
      streams: 0,
    }
    this.#allowances.set(id, allowance)
    return allowance
  }

  /** Forgets callers that have used nothing lately, since an identity provider can have any number of subjects. */
  #forgetIdle(): void {
    for (const [id, { requests, messageBytes, streams }] of this.#allowances) {
      if (streams === 0 && requests.isEmpty && messageBytes.isEmpty) this.#allowances.delete(id)
    }
    this.#sweepAt = Math.max(FIRST_SWEEP_AT, 2 * this.#allowances.size)
  }
}

/** Base64 needs no escaping, so a file is counted by its length and not copied. */
function jsonBytesOf(message: Message): number {
  const parts = message.parts.map((part) => ('raw' in part ? { ...part, raw: '' } : part))
  const fileBytes = message.parts.reduce((sum, part) => sum + ('raw' in part ? part.raw.length : 0), 0)
  return Buffer.byteLength(JSON.stringify({ ...message, parts })) + fileBytes
}

export function checkNesting(value: unknown, depth = 1): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return
  if (depth > MAX_NESTING) throw nestedTooDeeply()
  for (const item of Array.isArray(value) ? value : Object.values(value)) checkNesting(item, depth + 1)
}

export function nestedTooDeeply(): Fault {
  return invalid(`the request is nested more than ${MAX_NESTING} levels deep`)
}

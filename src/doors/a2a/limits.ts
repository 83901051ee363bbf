/** What one caller may use. Its tenants share the allowance, since it can invent them at will. */
import type { Message } from '../../../machines/vocabulary.ts'
import type { Identity } from './auth.ts'
import { Fault, invalid } from './fault.ts'
import type { LimitSettings } from './settings.ts'

/** Far below the depth at which a recursive encoder overflows the stack. */
export const MAX_NESTING = 128
const DAY_MS = 86_400_000

/** A token bucket that holds one period's allowance. The last withdrawal may overdraw it. */
class Bucket {
  readonly #periodMs: number
  #level = Infinity
  #filledAt = 0

  constructor(periodMs: number) {
    this.#periodMs = periodMs
  }

  /** `size` is the allowance in force. If the bucket is empty, `allowed` tells the caller what it counts. */
  take(amount: number, size: number, allowed: string): void {
    const now = performance.now()
    const perMs = size / this.#periodMs
    this.#level = Math.min(size, this.#level + (now - this.#filledAt) * perMs)
    this.#filledAt = now
    if (this.#level < 1) {
      const retryAfterMs = (1 - this.#level) / perMs
      throw new Fault('LIMIT_REACHED', `a caller may send ${size} ${allowed}`, { retryAfterMs })
    }
    this.#level -= amount
  }
}

interface Allowance {
  readonly requests: Bucket
  readonly messageBytes: Bucket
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
    this.#allowanceOf(caller).requests.take(
      1,
      this.#settings.maxRequestsPerSecondPerCaller,
      'requests a second',
    )
  }

  /** Every message stays on disk. A caller with full access has a shell, so this would hold it back from nothing. */
  countMessage(caller: Identity, message: Message): void {
    if (caller.access === 'full') return
    const bytes = Buffer.byteLength(JSON.stringify(message))
    this.#allowanceOf(caller).messageBytes.take(
      bytes,
      this.#settings.maxMessageBytesPerDayPerCaller,
      'bytes of messages a day',
    )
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
    const allowance = this.#allowances.get(id) ?? {
      requests: new Bucket(1000),
      messageBytes: new Bucket(DAY_MS),
      streams: 0,
    }
    this.#allowances.set(id, allowance)
    return allowance
  }
}

export function checkNesting(value: unknown, depth = 1): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return
  if (depth > MAX_NESTING) throw nestedTooDeeply()
  for (const item of Array.isArray(value) ? value : Object.values(value)) checkNesting(item, depth + 1)
}

export function nestedTooDeeply(): Fault {
  return invalid(`the request is nested more than ${MAX_NESTING} levels deep`)
}

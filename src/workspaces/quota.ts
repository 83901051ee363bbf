/**
 * A confined caller's disk quota. A write of known size just adds to a running total. Directories are measured
 * only around shell commands, and when the total reaches the limit. A caller that writes nothing costs nothing.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import { principalOf, type Caller } from '../../machines/vocabulary.ts'
import { Account } from './account.ts'
import { WorkspaceError } from './errors.ts'
import type { Layout } from './layout.ts'
import { someEntries } from './sample.ts'

/** The least that a file or a directory takes. */
export const BLOCK_BYTES = 4096
const QUOTA_EXCEEDED = 'QUOTA_EXCEEDED'

/** While a command runs, its directory is being measured for at most one part in this many of the time. */
const WATCH_PACE = 5
const MIN_WATCH_INTERVAL_MS = 250
/** Starting `du` blocks the node for a few milliseconds, so a command's result goes to the model first. */
const MEASURE_AFTER_MS = 25

export interface QuotaSettings {
  readonly maxWorkspaceBytesPerCaller: number
}

/** Loads the account when it is first needed. */
type OpenAccount = () => Promise<Account>

export class Quotas {
  readonly #layout: Layout
  readonly #settings: QuotaSettings
  /**
   * Held weakly, since an identity provider can name any number of callers. An account is freed with its last
   * agent.
   */
  readonly #accounts = new Map<string, WeakRef<OpenAccount>>()
  readonly #collected = new FinalizationRegistry((principal: string) => {
    if (!this.#accounts.get(principal)?.deref()) this.#accounts.delete(principal)
  })

  constructor(layout: Layout, settings: QuotaSettings) {
    this.#layout = layout
    this.#settings = settings
  }

  /** A caller with `full` access can write anywhere, so it has no quota. */
  of(caller: Caller, directory: string): Quota | undefined {
    if (caller.access === 'full') return undefined
    return new Quota(this.#accountOf(principalOf(caller)), directory, this.#settings)
  }

  #accountOf(principal: string): OpenAccount {
    const known = this.#accounts.get(principal)?.deref()
    if (known) return known
    let loading: Promise<Account> | undefined
    const open = () =>
      (loading ??= Account.load(this.#layout.root, principal).catch((error: unknown) => {
        loading = undefined
        throw error
      }))
    this.#accounts.set(principal, new WeakRef(open))
    this.#collected.register(open, principal)
    return open
  }
}

/** A caller's quota, for writes to one of its directories. */
export class Quota {
  readonly #openAccount: OpenAccount
  readonly #directory: string
  readonly #settings: QuotaSettings
  /** Resolves once every change announced by `noteChange` has been measured. It never rejects. */
  #current: Promise<void> = Promise.resolve()
  #nextWatchAt = 0

  constructor(openAccount: OpenAccount, directory: string, settings: QuotaSettings) {
    this.#openAccount = openAccount
    this.#directory = directory
    this.#settings = settings
  }

  get limit(): number {
    return this.#settings.maxWorkspaceBytesPerCaller
  }

  /** Reserves room for a write that is about to be made. Rejects if it would not fit. */
  async reserve(bytes: number): Promise<void> {
    const account = await this.#accountWithRoomFor(bytes)
    const limit = this.#settings.maxWorkspaceBytesPerCaller
    if (account.total + bytes <= limit) return account.add(this.#directory, bytes)
    throw new WorkspaceError({
      code: QUOTA_EXCEEDED,
      message:
        `${QUOTA_EXCEEDED}: this caller's files may take ${limit} bytes in all, and there is no room for more. ` +
        'Remove or empty some, or have the operator raise limits.maxWorkspaceBytesPerCaller.',
    })
  }

  /** Counts bytes that have already been written, whether or not they fit. */
  async charge(bytes: number): Promise<void> {
    const account = await this.#openAccount()
    account.add(this.#directory, bytes)
  }

  /** Announces that the directory has changed by an unknown amount. It is measured in the background. */
  noteChange(): void {
    this.#current = this.#current.then(() => sleep(MEASURE_AFTER_MS)).then(() => this.#measure())
  }

  /** Negative once the quota is exceeded. With `isWriting`, repeated calls keep measuring while a command runs. */
  async bytesLeft({ isWriting = false } = {}): Promise<number> {
    const account = await this.#accountWithRoomFor(1)
    if (isWriting && performance.now() >= this.#nextWatchAt) void this.#measure()
    return this.#settings.maxWorkspaceBytesPerCaller - account.total
  }

  /** Returns the account. If `bytes` do not seem to fit, it measures again first. */
  async #accountWithRoomFor(bytes: number): Promise<Account> {
    const [account, directory] = [await this.#openAccount(), this.#directory]
    await this.#current
    const isTooMuch = () => account.total + bytes > this.#settings.maxWorkspaceBytesPerCaller
    const isUncounted = !account.has(directory) && (await someEntries(directory)).length > 0
    if (isUncounted || isTooMuch()) await account.measure([directory])
    if (isTooMuch()) await account.recount()
    return account
  }

  async #measure(): Promise<void> {
    const startedAt = performance.now()
    this.#nextWatchAt = Infinity
    // If measuring fails, the previous size stands until the next measurement.
    await this.#openAccount()
      .then((account) => account.measure([this.#directory]))
      .catch(() => {})
    this.#nextWatchAt =
      startedAt + Math.max(WATCH_PACE * (performance.now() - startedAt), MIN_WATCH_INTERVAL_MS)
  }
}

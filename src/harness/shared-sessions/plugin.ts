/** The second plugin row: dsh's session persistence on PostgreSQL, in place of its files. */
import { setTimeout as sleep } from 'node:timers/promises'
import { Service, type Context } from '@deepseek-ai/cordis'
import type { SessionEvent, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import { PersistenceCoordinator, SessionPersistence } from '@deepseek-ai/dsh-session-persistence'
import { describeError } from '../../common/errors.ts'
import { sessionStoreUrl } from '../../config/config.ts'
import type { Lease } from '../../journal/cluster.ts'
import { JournalMisconfigured } from '../../journal/errors.ts'
import { PostgresBackend } from './backend.ts'
import { watchRetirements } from '../compat/retirement.ts'
import type { SessionList } from '../storage/listed.ts'

const RETRY_MS = 1000

// Cordis hands a service out behind a proxy, through which `#private` members cannot be reached.
export default class SharedSessions extends SessionPersistence {
  static readonly inject = ['sessions']
  override readonly supportsRawArtifacts = false
  readonly url: string
  readonly sessionList: SessionList = {
    headers: () => this.backend.list(),
    show: (id) => void this.backend.shown.add(id),
  }
  private readonly backend: PostgresBackend
  private readonly coordinator: PersistenceCoordinator
  private readonly retired: (id: SessionId) => Promise<unknown>

  constructor(ctx: Context, row: unknown) {
    super(ctx)
    this.url = sessionStoreUrl(row)
    this.backend = new PostgresBackend(this.url)
    this.coordinator = new PersistenceCoordinator(ctx, this.backend)
    this.retired = watchRetirements(ctx, this.coordinator)
  }

  /** dsh lists the sessions as it starts and would exit if it could not, so its start waits for a database that can come. */
  protected async [Service.init](): Promise<void> {
    let reported: string | undefined
    while (this.ctx.fiber.uid !== null) {
      const error = await this.backend.store.createTables().catch((cause: unknown) => cause)
      if (error === undefined) return
      if (error instanceof JournalMisconfigured) throw new Error(describeError(error))
      const problem = describeError(error)
      if (problem !== reported) console.error(`dsh-a2a-node: waiting for the database: ${problem}`)
      reported = problem
      await sleep(RETRY_MS)
    }
  }

  /** Has the session written under the lease. The result ends that, once the session has been disposed. */
  hold(id: SessionId, lease: Lease): () => Promise<void> {
    const release = this.backend.hold(id, lease)
    return () => this.retired(id).then(release)
  }

  /** Gives a session that is held here, and its subagents' sessions, another directory. */
  move(header: SessionHeader, cwd: string): Promise<void> {
    return this.backend.move(header, cwd)
  }

  /** Those of these sessions that are not stored. */
  missing(ids: readonly string[]): Promise<string[]> {
    return this.backend.store.missing(ids)
  }

  override async prepare(id: SessionId, signal?: AbortSignal) {
    await this.backend.assertResumable(id)
    return this.coordinator.prepare(id, signal)
  }

  async load(id: SessionId) {
    await this.backend.assertResumable(id)
    return this.coordinator.load(id)
  }

  create(header: SessionHeader) {
    return this.coordinator.create(header)
  }

  append(id: SessionId, events: readonly SessionEvent[]) {
    return this.coordinator.append(id, events)
  }

  inspect(id: SessionId, signal?: AbortSignal) {
    return this.coordinator.inspect(id, signal)
  }

  readFrom(id: SessionId, fromSeq: number, signal?: AbortSignal) {
    return this.coordinator.readFrom(id, fromSeq, signal)
  }

  list() {
    return this.backend.list()
  }

  listSnapshots() {
    return this.backend.listSnapshots()
  }

  locate(): undefined {}
}

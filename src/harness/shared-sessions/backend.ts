/** The storage under dsh's persistence coordinator, which does the batching, validation and repair. */
import type { SessionEvent, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import {
  SessionPersistenceRevision,
  type PersistenceBackend,
  type SessionPersistenceSnapshot,
} from '@deepseek-ai/dsh-session-persistence'
import type pg from 'pg'
import type { Lease } from '../../journal/cluster.ts'
import { openPool, run } from '../../journal/postgres/connections.ts'
import {
  lockSession,
  sessionStore,
  type SessionHead,
  type SessionStore,
} from '../../journal/postgres/sessions.ts'
import { commit } from '../../journal/postgres/transaction.ts'
import { LatestIds, LISTED_CONVERSATIONS } from '../storage/listed.ts'

/** A long session is read in one statement. */
const TIMEOUT_MS = 20_000

/** A conversation's lease, and the sessions that are written under it: its own and its subagents'. */
interface Hold {
  readonly lease: Lease
  readonly sessions: SessionId[]
}

export class PostgresBackend implements PersistenceBackend {
  readonly name = 'a2a-node-sessions'
  readonly store: SessionStore
  /** The sessions that this replica has worked on or shown. They are listed beside the newest. */
  readonly shown = new LatestIds()
  readonly #pool: pg.Pool
  readonly #pins: pg.Pool
  readonly #holds = new Map<SessionId, Hold>()

  constructor(url: string) {
    // Each write is a transaction of its own: one that held several leases could deadlock with the journal's.
    const pool = openPool(url, { size: 6, timeoutMs: TIMEOUT_MS })
    this.store = sessionStore({ read: (query) => run(pool, query), commit: (writes) => commit(pool, writes) })
    this.#pins = openPool(url)
    this.#pool = pool
  }

  async close(): Promise<void> {
    await Promise.all([this.#pool.end(), this.#pins.end()])
  }

  /** Returns the function that ends the hold. */
  hold(id: SessionId, lease: Lease): () => void {
    const hold = { lease, sessions: [id] }
    this.#holds.set(id, hold)
    this.shown.add(id)
    return () => {
      for (const held of hold.sessions) if (this.#holds.get(held) === hold) this.#holds.delete(held)
    }
  }

  /** To resume a session is to write to it: dsh closes a turn that it finds open, which may be running elsewhere. */
  async assertResumable(id: SessionId): Promise<void> {
    const head = this.#holds.has(id) ? undefined : await this.store.head(id)
    if (!head) return
    const { header } = snapshotOf(head)
    if (this.#holdOf(header) || (head.conversation === null && (await this.#pin(header)))) return
    throw new Error(
      'this conversation can be read here, but continued only on the replica that holds its agent',
    )
  }

  async move(header: SessionHeader, cwd: string): Promise<void> {
    const lease = this.#holds.get(header.id)?.lease
    if (!lease) throw new Error(`session "${header.id}" is not held here`)
    await this.store.move(header.id, cwd, lease)
  }

  async loadStored(id: SessionId) {
    const head = await this.store.head(id)
    if (!head) return undefined
    const { header, revision } = snapshotOf(head)
    return { meta: header, revision, events: await this.store.events<SessionEvent>(id, head) }
  }

  async readStoredRevision(id: SessionId) {
    const head = await this.store.head(id)
    return head && snapshotOf(head).revision
  }

  async appendBatch(header: SessionHeader, events: readonly SessionEvent[]): Promise<void> {
    const [first] = events
    if (!first) return
    const lease = this.#holdOf(header)?.lease
    if (!lease && first.seq === 0) await this.#pin(header)
    await this.store.append({ id: header.id, header, after: first.seq, events }, lease)
  }

  /** A batch is stored whole or not at all, so there is never a torn end to cut off. */
  commitRepair(header: SessionHeader, _torn: unknown, closers: readonly SessionEvent[]): Promise<void> {
    return this.appendBatch(header, closers)
  }

  async list(): Promise<SessionHeader[]> {
    return (await this.listSnapshots()).map(({ header }) => header)
  }

  async listSnapshots(): Promise<SessionPersistenceSnapshot[]> {
    const inUse = [...this.shown, ...this.#holds.keys()]
    return (await this.store.heads(LISTED_CONVERSATIONS, inUse)).map(snapshotOf)
  }

  /**
   * A person's session has no lease, and the UI keeps it live until dsh stops. So it stays with the first
   * replica to write or resume it. A subagent's is resumed only by its parent.
   */
  async #pin({ id, origin }: SessionHeader): Promise<boolean> {
    return origin === 'subagent' || (await run(this.#pins, lockSession(id)))[0]?.isOurs === true
  }

  #holdOf({ id, origin, parentSession }: SessionHeader): Hold | undefined {
    const own = this.#holds.get(id)
    if (own || origin !== 'subagent' || !parentSession) return own
    const parents = this.#holds.get(parentSession)
    parents?.sessions.push(id)
    if (parents) this.#holds.set(id, parents)
    return parents
  }
}

function snapshotOf({ header: json, length }: SessionHead): SessionPersistenceSnapshot {
  const header = JSON.parse(json) as SessionHeader
  const revision = SessionPersistenceRevision(`postgres:${header.createdAt}:${length}:${header.cwd}`)
  return { header, revision }
}

/**
 * What replicas share beside the facts: who is alive, who owns what, and their requests to each other.
 * A replica renews one row, and all its leases last as long as that row does.
 */
import { sql } from 'kysely'
import {
  padded,
  prepare,
  type Database,
  type Notices,
  type SharedDatabase,
  type Statement,
} from './database.ts'

/** The sole right to write a conversation, with its session, or to send a delivery. */
export interface Lease {
  readonly subject: string
  /** A replica's id. A replica takes a new id at each start, and after it has lost its leases. */
  readonly holder: string
  /** The epoch is new at each claim, so that a write from an earlier claim fails even if the holder is the same. */
  readonly epoch: number
}

export interface ClusterStore {
  readonly notices: Notices
  join(replica: string, leaseMs: number): Promise<void>
  /** Resolves to `false` if the replica has been removed, in which case others may hold its leases. */
  renew(replica: string, leaseMs: number): Promise<boolean>
  leave(replica: string): Promise<void>
  /** Removes the replicas that have not renewed in time, and resolves to the ids of those that remain. */
  sweep(): Promise<string[]>
  replicas(): Promise<string[]>
  /** Takes the lease unless another replica holds it, and resolves to the id of its holder. */
  claim(lease: Lease): Promise<string>
  release(lease: Lease): Promise<void>
  /** The leases that any replica holds on these subjects. */
  leasesOn(subjects: readonly string[]): Promise<Lease[]>
  post(recipient: string, body: string): Promise<void>
  /** Removes the messages that were posted to the recipient, and returns them. */
  collect(recipient: string): Promise<string[]>
}

export function clusterStore(database: SharedDatabase): ClusterStore {
  const { build, notices, change, changeUrgently } = database
  const query = { ...replicaQueries(database), ...leaseQueries(database), ...inboxQueries(database) }
  const replicas = async () => (await changeUrgently(query.replicas)).map(({ id }) => id)
  const nothing = () => undefined
  return {
    notices,
    join: (id, leaseMs) => changeUrgently(query.join({ id, leaseMs })).then(nothing),
    renew: async (id, leaseMs) => (await changeUrgently(query.renew({ id, leaseMs }))).length > 0,
    leave: (id) => changeUrgently(query.leave({ id })).then(nothing),
    async sweep() {
      await changeUrgently(query.removeExpired)
      await changeUrgently(query.removeUndeliverable)
      return replicas()
    },
    replicas,

    async claim(lease) {
      const [row] = await change(query.claim(lease))
      if (!row) throw new Error('the database neither granted nor refused a lease')
      return row.holder
    },
    release: (lease) => change(query.release(lease)).then(nothing),
    leasesOn: (subjects) =>
      database.read(
        build.selectFrom('leases').selectAll().where('subject', 'in', padded(subjects)).compile(),
      ),

    post: (recipient, body) => change(query.post({ recipient, body })).then(nothing),
    collect: async (recipient) => (await change(query.collect({ recipient }))).map(({ body }) => body),
  }
}

/**
 * Makes the guards that tie a transaction to its lease, if it has one. The guard locks the lease's row,
 * so the lease cannot pass to another replica until the transaction has ended.
 */
export function fencer({ build }: Pick<Database, 'build'>): (lease: Lease | undefined) => Statement[] {
  const fence = prepare(
    ({ subject, holder, epoch }: Lease) =>
      build
        .updateTable('leases')
        .set({ epoch })
        .where((where) => where.and({ subject, holder, epoch })),
    { isGuard: true },
  )
  return (lease) => (lease ? [fence(lease)] : [])
}

function replicaQueries({ build, now }: SharedDatabase) {
  type Row = { id: string; leaseMs: number }
  const after = (ms: number) => sql<number>`${now} + ${ms}`
  return {
    join: prepare(({ id, leaseMs }: Row) =>
      build.insertInto('replicas').values({ id, expires_at: after(leaseMs) }),
    ),
    renew: prepare(({ id, leaseMs }: Row) =>
      build
        .updateTable('replicas')
        .set({ expires_at: after(leaseMs) })
        .where('id', '=', id)
        .returning('id'),
    ),
    leave: prepare(({ id }: Pick<Row, 'id'>) => build.deleteFrom('replicas').where('id', '=', id)),
    removeExpired: build.deleteFrom('replicas').where('expires_at', '<', now).compile(),
    replicas: build.selectFrom('replicas').select('id').compile(),
  }
}

function leaseQueries({ build }: Database) {
  const ownEpoch = sql<number>`case when leases.holder = excluded.holder then excluded.epoch else leases.epoch end`
  return {
    claim: prepare(({ subject, holder, epoch }: Lease) =>
      build
        .insertInto('leases')
        .values({ subject, holder, epoch })
        .onConflict((conflict) => conflict.column('subject').doUpdateSet({ epoch: ownEpoch }))
        .returning('holder'),
    ),
    release: prepare(({ subject, holder, epoch }: Lease) =>
      build.deleteFrom('leases').where((where) => where.and({ subject, holder, epoch })),
    ),
  }
}

function inboxQueries({ build }: Database) {
  type To = { recipient: string }
  return {
    post: prepare(({ recipient, body }: To & { body: string }) =>
      build.insertInto('inbox').values({ recipient, body }),
    ),
    collect: prepare(({ recipient }: To) =>
      build.deleteFrom('inbox').where('recipient', '=', recipient).returning('body'),
    ),
    removeUndeliverable: build
      .deleteFrom('inbox')
      .where('recipient', 'not in', build.selectFrom('replicas').select('id'))
      .compile(),
  }
}

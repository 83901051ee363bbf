import {
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  sql,
  type DataTypeNode,
} from 'kysely'
import type pg from 'pg'
import type { Database, SharedDatabase } from '../database.ts'
import { Faults } from '../faults.ts'
import type { Schema } from '../schema.ts'
import { probeText } from '../write-probe.ts'
import { dropBadConnections, hasTable, openPool, run } from './connections.ts'
import { PostgresNotices } from './notices.ts'
import { commit } from './transaction.ts'
import { vacuum } from './vacuum.ts'

/** Makes text columns sort by their bytes, as in SQLite, whatever the database's locale. */
class Compiler extends PostgresQueryCompiler {
  protected override visitDataType(node: DataTypeNode): void {
    super.visitDataType(node)
    if (node.dataType === 'text') this.append(' collate "C"')
  }
}

export const build = new Kysely<Schema>({
  dialect: {
    createAdapter: () => new PostgresAdapter(),
    createDriver: () => new DummyDriver(),
    createIntrospector: (db) => new PostgresIntrospector(db),
    createQueryCompiler: () => new Compiler(),
  },
})

/** The database connects at its first use. Each kind of work has its own pool, so none can starve another. */
export function openPostgres(url: string): SharedDatabase {
  const reads = openPool(url, { size: 4 })
  const commits = openPool(url)
  const changes = openPool(url, { size: 3 })
  const urgent = openPool(url)
  const pools = [reads, commits, changes, urgent]
  const notices = new PostgresNotices(url)
  const faults = new Faults()
  const closing = new AbortController()
  let closed: Promise<unknown> | undefined
  const read: Database['read'] = (statement) => run(reads, statement).catch(faults.rethrowFromRead)
  return {
    dialect: 'postgres',
    build,
    read,
    notices,
    now: sql<number>`cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`,
    commit: (statements) => commit(commits, statements).catch(faults.rethrow),
    commitInBackground: (statements) => commit(changes, statements),
    change: (statement) => run(changes, statement).catch(faults.rethrow),
    changeUrgently: (statement) => run(urgent, statement).catch(faults.rethrow),
    hasTable: (name) => hasTable(read, name),
    scrub: () => vacuum(url, closing.signal),
    onFault: (listener) => faults.listen(listener),
    async repair() {
      await Promise.all(pools.map(dropBadConnections))
      await proveWritable(commits)
    },
    async close() {
      faults.clear()
      closing.abort()
      await (closed ??= Promise.all([...pools.map((pool) => pool.end()), notices.close()]))
    },
  }
}

/**
 * Writes to a new table. That is a new file, so the write cannot go into space that was freed earlier. It also needs no lock
 * that a backup under way could hold.
 */
async function proveWritable(pool: pg.Pool): Promise<void> {
  const steps = [
    build.schema.createTable('room_probe').addColumn('filler', 'text'),
    sql`insert into room_probe values (${probeText()})`,
    build.schema.dropTable('room_probe'),
  ]
  await commit(
    pool,
    steps.map((step) => step.compile(build)),
  )
}

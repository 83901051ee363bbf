import {
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  sql,
  type DataTypeNode,
} from 'kysely'
import type { Database, SharedDatabase } from '../database.ts'
import type { Schema } from '../schema.ts'
import { openPool, run } from './connections.ts'
import { PostgresNotices } from './notices.ts'
import { commit } from './transaction.ts'

/** Text sorts by its bytes, as in SQLite, whatever the database's locale. */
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

/** It connects when it is first used. Each kind of work has its own pool, so none can starve another. */
export function openPostgres(url: string): SharedDatabase {
  const reads = openPool(url, { size: 4 })
  const commits = openPool(url)
  const changes = openPool(url, { size: 3 })
  const urgent = openPool(url)
  const notices = new PostgresNotices(url)
  const read: Database['read'] = (statement) => run(reads, statement)
  return {
    build,
    read,
    notices,
    now: sql<number>`cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`,
    commit: (statements) => commit(commits, statements),
    change: (statement) => run(changes, statement),
    changeUrgently: (statement) => run(urgent, statement),
    hasTable: (name) => hasTable(read, name),
    async close() {
      await Promise.all([...[reads, commits, changes, urgent].map((pool) => pool.end()), notices.close()])
    },
  }
}

export async function hasTable(read: Database['read'], name: string): Promise<boolean> {
  return (await read({ sql: 'select 1 where to_regclass($1) is not null', parameters: [name] })).length > 0
}

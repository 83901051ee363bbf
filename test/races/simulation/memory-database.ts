import { DatabaseSync, type StatementSync } from 'node:sqlite'
import { DummyDriver, Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely'
import type { Database, Statement } from '../../../src/journal/database.ts'
import { MIGRATIONS } from '../../../src/journal/migrations.ts'

/** A SQLite database in memory with the journal's real tables, and no writer thread. */
export function memoryDatabase() {
  const connection = new DatabaseSync(':memory:')
  const build: Database['build'] = new Kysely({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createDriver: () => new DummyDriver(),
      createIntrospector: (db) => new SqliteIntrospector(db),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  })
  const statements = new Map<string, StatementSync>()
  const prepared = (sql: string) =>
    statements.get(sql) ?? statements.set(sql, connection.prepare(sql)).get(sql)!
  const run = (sql: string, parameters: readonly any[] = []) => prepared(sql).run(...parameters)

  for (const step of MIGRATIONS.flatMap((migration) => migration(build, 'sqlite'))) {
    const { sql, parameters } = step.compile()
    run(sql, parameters)
  }
  run('begin')

  async function commit(writes: readonly Statement[]) {
    run('savepoint write')
    const failed = writes.findIndex(
      ({ sql, parameters, isGuard }) => run(sql, parameters).changes === 0 && isGuard,
    )
    if (failed !== -1) run('rollback to write')
    run('release write')
    return failed === -1 ? undefined : failed
  }

  return {
    dialect: 'sqlite' as const,
    connection,
    build,
    read: async ({ sql, parameters }: Statement) => prepared(sql).all(...(parameters as any[])) as any[],
    commit,
    commitInBackground: commit,
    hasTable: async () => true,
    onFault: () => () => {},
    scrub: async () => {},
    repair: async () => {},
    close: async () => {},
    wipe() {
      run('rollback')
      run('begin')
    },
  }
}

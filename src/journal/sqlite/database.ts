import { statSync } from 'node:fs'
import { chmod, mkdir, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite'
import { DummyDriver, Kysely, SqliteAdapter, SqliteIntrospector } from 'kysely'
import { nanoid } from 'nanoid'
import type { Database, Statement } from '../database.ts'
import { JournalDamaged, JournalUnusable } from '../errors.ts'
import { Faults } from '../faults.ts'
import type { Schema } from '../schema.ts'
import { probeText } from '../write-probe.ts'
import { DirectoryLock } from './lock.ts'
import { PlanOnceCompiler } from './query-compiler.ts'
import { WriteAccess } from './write-access.ts'

export const JOURNAL_FILE = 'journal.sqlite'

const build = new Kysely<Schema>({
  dialect: {
    createAdapter: () => new SqliteAdapter(),
    createDriver: () => new DummyDriver(),
    createIntrospector: (db) => new SqliteIntrospector(db),
    createQueryCompiler: () => new PlanOnceCompiler(),
  },
})

const DAMAGED = 'the journal is damaged. Restore it from a backup'

/** What each of SQLite's primary result codes means for the operator. */
const PROBLEMS: Readonly<Record<number, string>> = {
  3: 'the journal cannot be opened. Check the permissions of the data directory',
  5: 'another node is using this data directory',
  7: 'SQLite is out of memory',
  8: 'the data directory is read-only',
  10: 'the disk that holds the journal is failing or full',
  11: DAMAGED,
  13: 'the disk that holds the journal is full',
  14: 'the journal cannot be opened. Check the permissions of the data directory',
  26: DAMAGED,
}

/** The result code that stands for each error of the file system, for calls that do not go through SQLite. */
const RESULT_CODES: Readonly<Record<string, number>> = {
  EROFS: 8,
  EIO: 10,
  EFBIG: 10,
  ENOSPC: 13,
  EDQUOT: 13,
  EACCES: 14,
  EPERM: 14,
}

function explain(error: unknown): never {
  const { errcode, code = '' } = error as { errcode?: number; code?: string }
  const problem = PROBLEMS[(errcode ?? RESULT_CODES[code] ?? 0) & 0xff]
  if (problem === DAMAGED) throw new JournalDamaged(problem, { cause: error })
  throw problem ? new JournalUnusable(problem, { cause: error }) : error
}

export async function openSqlite(directory: string): Promise<Database> {
  await using opened = new AsyncDisposableStack()
  try {
    await makePrivate(directory)
    const path = join(directory, JOURNAL_FILE)
    const faults = new Faults()
    const check = () => hasJournalFile(directory) && readEachTable(path)
    const access = opened.use(await WriteAccess.take(path, check, faults.report))
    const query = readerOn(opened.use(new DatabaseSync(path, { readOnly: true, timeout: 1000 })))
    opened.defer(() => faults.clear())
    const kept = opened.move()
    const read: Database['read'] = (statement) => query(statement).catch(faults.rethrowFromRead)
    const commit: Database['commit'] = (statements) =>
      access.commit(statements).catch(explain).catch(faults.rethrow)
    return {
      dialect: 'sqlite',
      build,
      read,
      commit,
      commitInBackground: commit,
      hasTable: async (name) =>
        (await read({ sql: 'select 1 from sqlite_schema where name = ?', parameters: [name] })).length > 0,
      scrub: () => access.scrub().catch(explain),
      onFault: (listener) => faults.listen(listener),
      repair: () => repair(directory, access).catch(explain),
      close: () => kept.disposeAsync(),
    }
  } catch (error) {
    return explain(error)
  }
}

/** Keeps every node out of the data directory, whatever state its journal is in. */
export function lockDataDirectory(directory: string): Promise<AsyncDisposable> {
  return makePrivate(directory)
    .then(() => DirectoryLock.take(directory))
    .catch(explain)
}

async function makePrivate(directory: string): Promise<void> {
  await mkdir(directory, { recursive: true })
  await chmod(directory, 0o700)
}

/** The write-ahead log reuses its space, so only a new file shows that the disk has room. */
async function repair(directory: string, access: WriteAccess): Promise<void> {
  await access.restart()
  const scratch = join(directory, 'write-probe')
  try {
    await writeFile(scratch, probeText(), { flush: true })
  } finally {
    await rm(scratch, { force: true })
  }
  const writes = [
    build.deleteFrom('write_probe'),
    build.insertInto('write_probe').values({ filler: nanoid() }),
  ]
  await access.commit(writes.map((write) => write.compile()))
}

/** An empty file counts as none. SQLite would take it for a new database, and delete its write-ahead log. */
export function hasJournalFile(directory: string): boolean {
  return Boolean(statSync(join(directory, JOURNAL_FILE), { throwIfNoEntry: false })?.size)
}

/** Looks for damage before the writer starts, because on closing, a writer would copy the log into the damaged file. */
function readEachTable(path: string): void {
  using connection = new DatabaseSync(path, { readOnly: true, timeout: 1000 })
  for (const { name } of connection.prepare("select name from sqlite_schema where type = 'table'").all()) {
    connection.prepare(`select * from "${String(name)}" limit 1`).get()
  }
}

/** Reads run on the main thread: each uses an index, and costs less than a message to another thread would. */
function readerOn(connection: DatabaseSync): Database['read'] {
  const prepared = new Map<string, StatementSync>()
  return async <Row>({ sql, parameters }: Statement<Row>) => {
    try {
      let statement = prepared.get(sql)
      if (!statement) prepared.set(sql, (statement = connection.prepare(sql)))
      return statement.all(...(parameters as SQLInputValue[])) as Row[]
    } catch (error) {
      return explain(error)
    }
  }
}

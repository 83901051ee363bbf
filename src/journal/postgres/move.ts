/** Copies a single node's store into an empty database: in one transaction, which commits only once it reads back the same. */
import { hash } from 'node:crypto'
import { DatabaseSync } from 'node:sqlite'
import { isDeepStrictEqual } from 'node:util'
import type pg from 'pg'
import type { Database, Statement } from '../database.ts'
import { MIGRATIONS } from '../migrations.ts'
import { ordinaryTables } from '../sqlite/file.ts'
import { connect, hasTable, openPool, run } from './connections.ts'
import { build } from './database.ts'
import { batchWrites, sessionStore, type SessionBatch } from './sessions.ts'

const ROWS_AT_ONCE = 100
const EVENTS_PER_BATCH = 1000

export interface MovedSession extends Omit<SessionBatch, 'after'> {
  /** The key of the conversation that is bound to it. */
  readonly conversation?: string
}

export interface Moved {
  /** How many rows each of the journal's tables has. */
  readonly rows: Record<string, number>
  readonly sessions: number
}

type Target = Pick<Database, 'read' | 'commit'>
type Row = Record<string, unknown>
type OnProgress = (step: string, done?: number, total?: number) => void

/** The journal's file must be in the current format, and nobody may be writing to it. */
export async function moveToPostgres(
  journalFile: string,
  sessions: AsyncIterable<MovedSession>,
  url: string,
  onProgress: OnProgress,
): Promise<Moved> {
  await using opened = new AsyncDisposableStack()
  const source = opened.use(new DatabaseSync(journalFile))
  const pool = opened.adopt(openPool(url, { timeoutMs: 0 }), (each) => each.end())
  // Closing the connection rolls back whatever has not been committed.
  const client = opened.adopt(await connect(pool), (each) => each.release(true))
  const target = inTransaction(client)

  await target.read(plain('begin'))
  if (await hasTable(target.read, 'journal')) throw new Error('the database already holds a journal')
  await target.commit(
    MIGRATIONS.flatMap((migration) => migration(build, 'postgres')).map((step) => step.compile()),
  )
  const rows: Moved['rows'] = {}
  for (const table of ordinaryTables(source)) rows[table] = await copyTable(source, target, table, onProgress)
  const count = await copySessions(sessions, target, onProgress)
  onProgress('Committing the copy')
  await target.commit([plain('analyze'), plain('commit')])
  return { rows, sessions: count }
}

function inTransaction(client: pg.ClientBase): Target {
  return {
    read: (statement) => run(client, statement),
    // Guards are not enforced here. One that changed no row shows when the copy is read back.
    commit: (statements) => Promise.all(statements.map((each) => run(client, each))).then(() => undefined),
  }
}

async function copyTable(
  source: DatabaseSync,
  target: Target,
  table: string,
  onProgress: OnProgress,
): Promise<number> {
  const total = Number(source.prepare(`select count(*) as total from "${table}"`).get()?.total)
  const select = source.prepare(`select * from "${table}"`)
  const columns = select.columns().map(({ name }) => `"${name}"`)
  const sql = `insert into "${table}" (${columns.join()}) values (${columns.map((_, n) => `$${n + 1}`).join()})`
  const [written, readBack] = [new Checksum(), new Checksum()]

  // A migration may have given the table a first row.
  const batch: Statement[] = [plain(`delete from "${table}"`)]
  for (const row of select.iterate()) {
    written.add(row)
    batch.push({ sql, parameters: Object.values(row) })
    if (batch.length < ROWS_AT_ONCE) continue
    onProgress(`Copying the table ${table}`, written.rows, total)
    await target.commit(batch.splice(0))
  }
  await target.commit(batch)

  await target.read(plain(`declare copied cursor for select ${columns.join()} from "${table}"`))
  const nextPage = () => target.read<Row>(plain(`fetch ${ROWS_AT_ONCE} from copied`))
  for (let page = await nextPage(); page.length > 0; page = await nextPage()) {
    for (const row of page) readBack.add(row)
    onProgress(`Verifying the table ${table}`, readBack.rows, total)
  }
  await target.read(plain('close copied'))
  if (!isDeepStrictEqual(readBack, written)) throw new Error(`the copy of the table ${table} differs`)
  return written.rows
}

async function copySessions(
  sessions: AsyncIterable<MovedSession>,
  target: Target,
  onProgress: OnProgress,
): Promise<number> {
  const store = sessionStore(target)
  await store.createTables()
  let count = 0
  for await (const { id, header, events, conversation } of sessions) {
    onProgress('Copying sessions', count)
    let after = 0
    do {
      const batch = { id, header, after, events: events.slice(after, after + EVENTS_PER_BATCH) }
      await target.commit(batchWrites(batch, conversation))
    } while ((after += EVENTS_PER_BATCH) < events.length)

    const head = await store.head(id)
    const copy = head && [JSON.parse(head.header), await store.events(id, head)]
    if (JSON.stringify(copy) !== JSON.stringify([header, events]))
      throw new Error(`the copy of session ${id} differs`)
    count++
  }
  return count
}

/** A checksum of rows that does not depend on their order. */
class Checksum {
  rows = 0
  sum = 0n

  add(row: Row): void {
    this.rows++
    const values = Object.values(row).map((value) =>
      value instanceof Uint8Array ? hash('sha256', value) : value,
    )
    this.sum += BigInt(`0x${hash('sha256', JSON.stringify(values))}`)
  }
}

function plain<Result>(sql: string): Statement<Result> {
  return { sql, parameters: [] }
}

/** Connections to PostgreSQL that fail quickly, say why, and never end the process. */
import pg from 'pg'
import type { Database, Statement } from '../database.ts'
import { JournalMisconfigured, JournalUnusable } from '../errors.ts'
import { explain, READ_ONLY_PROBLEM } from './problems.ts'

const TIMEOUT_MS = 5000
/** Shorter than `TIMEOUT_MS`, so a replica that freezes in a transaction loses its locks before the others give up on them. */
const IDLE_IN_TRANSACTION_MS = 4000

const IS_READ_ONLY = `current_setting('transaction_read_only') = 'on' as "isReadOnly"`

/** A caller's id can hold a NUL, but PostgreSQL's text cannot, so it is escaped. JSON has neither character, and is unchanged. */
const NUL = '\0'
const ESCAPE = '\u0001'
const escape = (text: string) => text.replaceAll(ESCAPE, `${ESCAPE}1`).replaceAll(NUL, `${ESCAPE}0`)
const unescape = (text: string) => text.replaceAll(`${ESCAPE}0`, NUL).replaceAll(`${ESCAPE}1`, ESCAPE)

const types = new pg.TypeOverrides()
types.setTypeParser(pg.types.builtins.INT8, Number)
types.setTypeParser(pg.types.builtins.TEXT, unescape)

/** A `timeoutMs` of 0 lets statements run for any time. */
export function openPool(url: string, { size = 1, timeoutMs = TIMEOUT_MS } = {}): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'dsh-a2a-node',
    max: size,
    types,
    pipeline: true,
    keepAlive: true,
    // Connections stay open, with their prepared statements and their locks.
    idleTimeoutMillis: 0,
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: timeoutMs,
    // oxlint-disable-next-line no-misused-promises -- the pool awaits it, whatever its types say.
    onConnect: (client) => prepareConnection(client, timeoutMs),
  })
  return pool.on('error', ignoreLostConnection)
}

/** The timeouts are set here because PgBouncer refuses a connection that brings them as startup parameters. */
async function prepareConnection(client: pg.ClientBase, timeoutMs: number): Promise<void> {
  client.on('error', ignoreLostConnection)
  const { rows } = await client.query<{ encoding: string; isReadOnly: boolean }>(
    `select current_setting('server_encoding') as encoding, ${IS_READ_ONLY},
       set_config('statement_timeout', $1, false),
       set_config('idle_in_transaction_session_timeout', $2, false),
       set_config('default_transaction_isolation', 'read committed', false),
       case when current_setting('synchronous_commit') = 'off'
         then set_config('synchronous_commit', 'on', false) end`,
    [timeoutMs, timeoutMs && IDLE_IN_TRANSACTION_MS],
  )
  if (rows[0]?.encoding !== 'UTF8') throw new JournalMisconfigured('the database must have the encoding UTF8')
  // A standby would answer reads with old data, and grant locks that no other replica sees.
  if (rows[0].isReadOnly) throw new JournalUnusable(READ_ONLY_PROBLEM)
}

/** Closes the idle connections that no longer answer, or that have become read-only. */
export async function dropBadConnections(pool: pg.Pool): Promise<void> {
  const check = async () => {
    const client = await pool.connect()
    const isBad = await client.query<{ isReadOnly: boolean }>(`select ${IS_READ_ONLY}`).then(
      ({ rows }) => rows[0]?.isReadOnly,
      () => true,
    )
    client.release(isBad)
  }
  await Promise.allSettled(Array.from({ length: pool.idleCount }, check))
}

/** Without a listener, a lost connection would end the process. The pool drops it, and its statements fail by themselves. */
function ignoreLostConnection(): void {}

const statementNames = new Map<string, string>()

/** Each connection parses and plans a statement with parameters once. */
export function queryOf({ sql, parameters }: Statement): pg.QueryConfig {
  if (parameters.length === 0) return { text: sql }
  let name = statementNames.get(sql)
  if (!name) statementNames.set(sql, (name = `s${statementNames.size}`))
  const values = parameters.map((value) => (typeof value === 'string' ? escape(value) : value))
  return { name, text: sql, values }
}

export async function connect(pool: pg.Pool): Promise<pg.PoolClient> {
  try {
    return await pool.connect()
  } catch (error) {
    return explain(error)
  }
}

/** A pool closes the connection on which a statement has failed. */
export async function run<Row>(on: pg.Pool | pg.ClientBase, statement: Statement<Row>): Promise<Row[]> {
  try {
    return (await on.query(queryOf(statement))).rows as Row[]
  } catch (error) {
    return explain(error)
  }
}

export async function hasTable(read: Database['read'], name: string): Promise<boolean> {
  return (await read({ sql: 'select 1 where to_regclass($1) is not null', parameters: [name] })).length > 0
}

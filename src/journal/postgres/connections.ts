/** Connections to PostgreSQL that fail quickly, say why, and never end the process. */
import pg from 'pg'
import type { Statement } from '../database.ts'
import { JournalUnusable } from '../errors.ts'

const TIMEOUT_MS = 5000
/** A replica that freezes inside a transaction loses its locks before those who wait for them give up. */
const IDLE_IN_TRANSACTION_MS = 4000

const IS_READ_ONLY = `current_setting('transaction_read_only') = 'on' as "isReadOnly"`
const READ_ONLY_PROBLEM = 'the database is read-only'

/** PostgreSQL's text cannot hold a NUL, and a caller's id can. JSON has neither of these characters. */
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
    statement_timeout: timeoutMs,
    idle_in_transaction_session_timeout: timeoutMs && IDLE_IN_TRANSACTION_MS,
    // oxlint-disable-next-line no-misused-promises -- the pool awaits it, whatever its types say.
    onConnect: prepareConnection,
  })
  return pool.on('error', ignoreLostConnection)
}

async function prepareConnection(client: pg.ClientBase): Promise<void> {
  client.on('error', ignoreLostConnection)
  const { rows } = await client.query<{ encoding: string; isReadOnly: boolean }>(
    `select current_setting('server_encoding') as encoding, ${IS_READ_ONLY},
       set_config('default_transaction_isolation', 'read committed', false),
       case when current_setting('synchronous_commit') = 'off'
         then set_config('synchronous_commit', 'on', false) end`,
  )
  if (rows[0]?.encoding !== 'UTF8') throw new JournalUnusable('the database must have the encoding UTF8')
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

/** The pool drops such a connection, and any statement on it fails with the same error. */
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

/** A pool closes the connection on which a statement has failed. */
export async function run<Row>(on: pg.Pool | pg.ClientBase, statement: Statement<Row>): Promise<Row[]> {
  return (await on.query(queryOf(statement)).catch(explain)).rows as Row[]
}

export const READ_ONLY = '25006'
const QUERY_CANCELED = '57014'
const CONNECTION_EXCEPTION = '08'

/** By SQLSTATE, or by its first two characters. */
const PROBLEMS: Readonly<Record<string, string>> = {
  [CONNECTION_EXCEPTION]: 'PostgreSQL cannot be reached',
  [READ_ONLY]: READ_ONLY_PROBLEM,
  '28': 'PostgreSQL refuses the user or password in store.url',
  '3D': 'the database that store.url names does not exist',
  '42501': 'the user in store.url may not create or change tables in the database',
  '53': 'PostgreSQL is out of disk space, memory or connections',
  [QUERY_CANCELED]: 'PostgreSQL did not answer in time',
  '57': 'PostgreSQL is stopping or starting',
  '58': 'the disk that holds the database is failing',
  XX: 'the database is damaged, or PostgreSQL has failed',
}

/** An error that is not the server's own is the network's, or one of the client's timeouts, which have no code. */
export function codeOf(error: unknown): string {
  if (error instanceof pg.DatabaseError) return error.code ?? ''
  return String(error).includes('timeout') ? QUERY_CANCELED : CONNECTION_EXCEPTION
}

export function explain(error: unknown): never {
  if (error instanceof JournalUnusable) throw error
  const code = codeOf(error)
  const problem = PROBLEMS[code] ?? PROBLEMS[code.slice(0, 2)]
  throw problem ? new JournalUnusable(problem, { cause: error }) : error
}

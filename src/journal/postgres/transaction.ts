/**
 * A transaction in one round trip. The server is sent all of it, `commit` included, so it never holds
 * a lock while it waits for this process, which may have frozen.
 */
import type pg from 'pg'
import type { Statement } from '../database.ts'
import { StatementRefused } from '../errors.ts'
import { connect, queryOf } from './connections.ts'
import { codeOf, explain, READ_ONLY } from './problems.ts'

const DIVISION_BY_ZERO = '22012'
const DEADLOCK = '40P01'
/** The SQLSTATE classes of a value that is malformed or too large. */
const BAD_VALUE = /^(22|54)/
const MAX_ATTEMPTS = 3

interface Failure {
  readonly error: unknown
  /** The failed statement's place among those given, unless `begin` or `commit` failed. */
  readonly index?: number
}

/** As `Database.commit`. */
export async function commit(pool: pg.Pool, statements: readonly Statement[]): Promise<number | undefined> {
  for (let attempt = 1; ; attempt++) {
    const failure = await send(pool, statements)
    if (!failure) return undefined
    const { error, index } = failure
    const code = codeOf(error)
    if (code === DEADLOCK && attempt < MAX_ATTEMPTS) continue
    if (index === undefined || !BAD_VALUE.test(code)) return explain(error)
    if (code === DIVISION_BY_ZERO) return index
    throw new StatementRefused(index, { cause: error })
  }
}

/** After a failed statement, the server skips the others and treats `commit` as `rollback`. */
async function send(pool: pg.Pool, statements: readonly Statement[]): Promise<Failure | undefined> {
  const ordered = inLockOrder(statements)
  const queries = ['begin', ...ordered.map(({ statement }) => queryOf(enforced(statement))), 'commit']
  const client = await connect(pool)
  const { stream } = client.connection
  stream.cork()
  const sent = queries.map((query) => client.query(query))
  stream.uncork()
  const outcomes = await Promise.allSettled(sent)
  const position = outcomes.findIndex(({ status }) => status === 'rejected')
  const failed = outcomes[position]
  const failure: Failure | undefined =
    failed?.status === 'rejected' ? { error: failed.reason, index: ordered[position - 1]?.index } : undefined
  // The address may lead to a writable server again, but this connection never will.
  const isReadOnly = failure !== undefined && codeOf(failure.error) === READ_ONLY
  client.release(isReadOnly || outcomes.at(-1)?.status === 'rejected')
  return failure
}

/** Makes a guard that changes no row divide by zero, because only an error has the server undo the transaction by itself. */
function enforced(statement: Statement): Statement {
  if (!statement.isGuard) return statement
  return { ...statement, sql: `with guard as (${statement.sql} returning 1) select 1 / count(*) from guard` }
}

/** Puts the contended statements last and in one order, so that their rows are locked briefly and without deadlock. */
function inLockOrder(statements: readonly Statement[]) {
  return statements
    .map((statement, index) => ({
      statement,
      index,
      row: statement.isContended ? JSON.stringify(statement.parameters) : '',
    }))
    .toSorted((a, b) => (a.row < b.row ? -1 : Number(a.row > b.row)))
}

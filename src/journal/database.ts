/** The little that the journal needs from a database. Kysely writes the SQL; a driver only runs it. */
import type { Compilable, CompiledQuery, Kysely, RawBuilder } from 'kysely'
import type { FaultListener } from './faults.ts'
import type { Schema } from './schema.ts'

export type Dialect = 'sqlite' | 'postgres'

export interface Database {
  readonly dialect: Dialect
  /** Builds queries in the database's dialect. It cannot run them. */
  readonly build: Kysely<Schema>
  read<Row>(statement: Statement<Row> | CompiledQuery<Row>): Promise<Row[]>
  /**
   * Runs the statements as one durable transaction. If a guard among them changes no row, nothing is
   * stored and the result is that guard's index.
   */
  commit(statements: readonly Statement[]): Promise<number | undefined>
  /** As `commit`, for work that nobody waits for. On PostgreSQL, no task's commit waits behind it. */
  commitInBackground(statements: readonly Statement[]): Promise<number | undefined>
  hasTable(name: string): Promise<boolean>
  /** Removes what is left of deleted rows, while other commits go on. Only one may run at a time. */
  scrub(): Promise<void>
  /** As `Journal.onFault`. */
  onFault(listener: FaultListener): () => void
  /** As `Journal.repair`. */
  repair(): Promise<void>
  close(): Promise<void>
}

/** A database that several replicas use at once. */
export interface SharedDatabase extends Database {
  /** The database's own clock, in epoch ms. */
  readonly now: RawBuilder<number>
  readonly notices: Notices
  /** Runs one statement as a durable transaction of its own. */
  change: Database['read']
  /** As `change`, but it waits behind no other work, so that a busy replica is not taken for a dead one. */
  changeUrgently: Database['read']
}

/** Broadcasts short texts to every replica. Any of them may be lost. */
export interface Notices {
  send(text: string): Promise<void>
  /** Starts listening, or starts again after a lost connection. Call it regularly: it does nothing while it is listening. */
  listen(hear: (text: string) => void): Promise<void>
}

export interface Statement<Row = unknown> {
  readonly sql: string
  readonly parameters: readonly unknown[]
  /** A guard must change a row, or its whole transaction is undone. */
  readonly isGuard?: boolean
  /** The statement changes a row that every replica changes, so it may be moved to the end of its transaction. */
  readonly isContended?: boolean
  /** Never set. It carries the type of the rows. */
  readonly row?: Row
}

/**
 * Pads the values of an `in` to a power of two by repeating the last. Both drivers keep every distinct SQL text
 * prepared for good, and without padding each length of list would add one.
 */
export function padded<Value>(values: readonly Value[]): Value[] {
  const length = 2 ** Math.ceil(Math.log2(values.length))
  return Array.from({ length }, (_, index) => values[Math.min(index, values.length - 1)]!)
}

/**
 * Compiles a query once, and returns the function that binds values to it. Building a query costs
 * several times what running it does. `build` gets placeholders, so it must only pass them on.
 */
export function prepare<Values extends object, Row = unknown>(
  build: (values: Values) => Compilable<Row>,
  { isGuard = false, isContended = false } = {},
): (values: Values) => Statement<Row> {
  const placeholders = new Proxy({} as Values, { get: (_, name) => Symbol(String(name)) })
  const { sql, parameters } = build(placeholders).compile()
  const binders = parameters.map((parameter) => {
    if (typeof parameter !== 'symbol') return () => parameter
    const name = parameter.description as keyof Values
    return (values: Values) => values[name]
  })
  return (values) => ({ sql, parameters: binders.map((bind) => bind(values)), isGuard, isContended })
}

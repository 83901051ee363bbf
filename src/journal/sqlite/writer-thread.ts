/** Runs in a worker and holds the one writing connection, so that no fsync blocks dsh's event loop. */
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite'
import { parentPort, workerData } from 'node:worker_threads'
import { deleteSecurely, scrub } from './scrub.ts'

/** Flat lists, which cross between threads at about half the cost of an object for each statement. */
export interface Transaction {
  /** The kinds of statement that this thread has not seen. Each crosses once, and goes by its number afterwards. */
  readonly newKinds: readonly StatementKind[]
  /** The number of each statement's kind, in the order in which they run. */
  readonly kinds: readonly number[]
  /** The indexes of the statements that are guards. */
  readonly guards: readonly number[]
  /** The parameters of all the statements, in the same order. */
  readonly parameters: readonly SQLInputValue[]
}

export interface StatementKind {
  readonly sql: string
  readonly parameterCount: number
}

export interface WriterResult {
  readonly failedGuard?: number
  /** The scrub is not finished, and goes on at the next request. */
  readonly hasMoreSteps?: boolean
}

export type WriterReply = WriterResult | { readonly error: string; readonly errcode?: number }

const path = workerData as string
const connection = new DatabaseSync(path, { timeout: 5000 })
connection.exec('pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on')
// Eight times the default: a page that many commits touch is then copied out of the log once for them all.
connection.exec('pragma wal_autocheckpoint = 8000; pragma cache_size = -16000')
deleteSecurely(connection)
const beginTransaction = connection.prepare('begin immediate')
const commitTransaction = connection.prepare('commit')
const knownKinds: (StatementKind & { prepared?: StatementSync })[] = []

function commit(transaction: Transaction): WriterReply {
  knownKinds.push(...transaction.newKinds)
  try {
    beginTransaction.run()
    const failedGuard = runStatements(transaction)
    if (failedGuard === undefined) commitTransaction.run()
    else connection.exec('rollback')
    return { failedGuard }
  } catch (error) {
    if (connection.isTransaction) connection.exec('rollback')
    return replyTo(error)
  }
}

/** Stops at the first guard that changes no row, and returns its index. */
function runStatements({ kinds, guards, parameters }: Transaction): number | undefined {
  let start = 0
  for (const [index, number] of kinds.entries()) {
    const kind = knownKinds[number]!
    // Prepared on first use: a migration's later statements need the tables of its earlier ones.
    kind.prepared ??= connection.prepare(kind.sql)
    const { changes } = kind.prepared.run(...parameters.slice(start, start + kind.parameterCount))
    if (changes === 0 && guards.includes(index)) return index
    start += kind.parameterCount
  }
  return undefined
}

let scrubUnderWay: Generator<void, void> | undefined

function advanceScrub(): WriterReply {
  const steps = scrubUnderWay ?? scrub(connection, path)
  scrubUnderWay = undefined
  try {
    if (!steps.next().done) scrubUnderWay = steps
    return { hasMoreSteps: scrubUnderWay !== undefined }
  } catch (error) {
    return replyTo(error)
  }
}

function replyTo(error: unknown): WriterReply {
  const { message, errcode } = error as Error & { errcode?: number }
  return { error: message, errcode }
}

const port = parentPort
port?.on('message', (message: Transaction | 'scrub' | 'close') => {
  if (message === 'scrub') return port.postMessage(advanceScrub())
  if (message !== 'close') return port.postMessage(commit(message))
  scrubUnderWay?.return()
  connection.close()
  port.close()
})
port?.postMessage({})

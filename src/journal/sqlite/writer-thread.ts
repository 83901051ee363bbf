/** Runs in a worker and holds the one writing connection, so that no fsync blocks dsh's event loop. */
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite'
import { parentPort, workerData } from 'node:worker_threads'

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

export type WriterReply =
  | { readonly failedGuard?: number }
  | { readonly error: string; readonly errcode?: number }

const LOG_IN_USE: WriterReply = {
  error: 'another program is reading the journal, so its log cannot be emptied',
}

const connection = new DatabaseSync(workerData as string, { timeout: 5000 })
connection.exec('pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on')
// Eight times the default: a page that many commits touch is then copied out of the log once for them all.
connection.exec('pragma wal_autocheckpoint = 8000; pragma cache_size = -16000')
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

/**
 * `secure_delete` would not do: when SQLite moves a row between pages, it can leave a copy in the unused part of the
 * old one. Only a rewrite of the file is sure to drop those.
 */
function scrub(): WriterReply {
  try {
    // Beside a reader, each try at a rewrite would add a copy of the whole journal to the log.
    if (!emptyLog()) return LOG_IN_USE
    let isLogEmpty
    try {
      connection.exec('vacuum')
    } finally {
      // A rewrite that ran out of room must give it back.
      isLogEmpty = emptyLog()
    }
    return isLogEmpty ? {} : LOG_IN_USE
  } catch (error) {
    return replyTo(error)
  }
}

/** `false`: a reader still needs the log. */
function emptyLog(): boolean {
  return !connection.prepare('pragma wal_checkpoint(truncate)').get()?.busy
}

function replyTo(error: unknown): WriterReply {
  const { message, errcode } = error as Error & { errcode?: number }
  return { error: message, errcode }
}

const port = parentPort
port?.on('message', (message: Transaction | 'scrub' | 'close') => {
  if (message === 'scrub') return port.postMessage(scrub())
  if (message !== 'close') return port.postMessage(commit(message))
  connection.close()
  port.close()
})
port?.postMessage({})

/** Runs in a worker and holds the one writing connection, so that no fsync blocks dsh's event loop. */
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite'
import { parentPort, workerData } from 'node:worker_threads'

export interface Transaction {
  /** SQL that this thread has not seen. Each text crosses once, and goes by its number afterwards. */
  readonly newSql: readonly string[]
  readonly calls: readonly (readonly [sqlNumber: number, isGuard: boolean, ...parameters: SQLInputValue[]])[]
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
const sqlTexts: string[] = []
const prepared: StatementSync[] = []

function commit({ newSql, calls }: Transaction): WriterReply {
  sqlTexts.push(...newSql)
  try {
    connection.exec('begin immediate')
    const failedGuard = calls.findIndex(([sqlNumber, isGuard, ...parameters]) => {
      // Prepared on first use: a migration's later statements need the tables of its earlier ones.
      const statement = (prepared[sqlNumber] ??= connection.prepare(sqlTexts[sqlNumber] ?? ''))
      return statement.run(...parameters).changes === 0 && isGuard
    })
    connection.exec(failedGuard === -1 ? 'commit' : 'rollback')
    return failedGuard === -1 ? {} : { failedGuard }
  } catch (error) {
    if (connection.isTransaction) connection.exec('rollback')
    return replyTo(error)
  }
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

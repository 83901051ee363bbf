/**
 * Leaves no deleted text in SQLite's file or log. It runs on the writer thread, in short steps between commits.
 *
 * `secure_delete` overwrites a row as it is deleted, which is not quite enough. When SQLite moves a row to another
 * page, a copy can stay in the unallocated space of the old page, and outlive the row. So a scrub reads the file and
 * zeroes that space wherever it is not zero. SQLite never reads it, so even a write that is cut short does no harm.
 * The layouts are those of https://sqlite.org/fileformat2.html.
 */
import { closeSync, fsyncSync, fstatSync, openSync, readSync, statfsSync, statSync, writeSync } from 'node:fs'
import { dirname } from 'node:path'
import { DatabaseSync } from 'node:sqlite'

const PAGES_PER_STEP = 256
/** The `user_version` of a file in which nothing was ever deleted without `secure_delete`. */
const SECURELY_DELETED = 1
/** Commits wait too while the checkpoint waits for a reader. */
const READER_WAIT_MS = 250

/** The size of a b-tree page's header, by the page's first byte. */
const HEADER_BYTES: Readonly<Record<number, number>> = { 2: 12, 5: 12, 10: 8, 13: 8 }
/** Any other page begins with a page number. Below this one, its first byte cannot be mistaken for those above. */
const MAX_PAGES = 2 ** 25
const LOG_HEADER_BYTES = 32
const FRAME_HEADER_BYTES = 24

/** To be called before the connection's first write. */
export function deleteSecurely(connection: DatabaseSync): void {
  connection.exec('pragma secure_delete = on')
  const isNew = connection.prepare('select 1 from sqlite_schema').get() === undefined
  if (isNew) connection.exec(`pragma user_version = ${SECURELY_DELETED}`)
}

/** Other transactions may commit wherever it yields. */
export function* scrub(connection: DatabaseSync, path: string): Generator<void, void> {
  emptyLog(connection)
  const canZero =
    pragma(connection, 'user_version') === SECURELY_DELETED &&
    pragma(connection, 'auto_vacuum') === 0 &&
    pragma(connection, 'page_count') < MAX_PAGES
  if (!canZero) return rewrite(connection, path)

  using file = new PageFile(path, pragma(connection, 'page_size'))
  const changed = yield* zeroEveryPage(file, path)
  emptyLog(connection)
  using _frozen = freezeFile(path)
  for (const page of changed) file.zeroUnallocated(page, 1)
  file.sync()
  // The connection would otherwise write its cached copies of the pages back.
  connection.exec('pragma shrink_memory')
}

/** Returns the pages that commits copied to the log meanwhile, perhaps before those had been zeroed. */
function* zeroEveryPage(file: PageFile, path: string): Generator<void, Set<number>> {
  using _frozen = freezeFile(path)
  for (let first = 1; file.zeroUnallocated(first, PAGES_PER_STEP); first += PAGES_PER_STEP) yield
  return pagesInLog(path, file.pageBytes)
}

/** A read that begins while the log is empty keeps every checkpoint from writing to the file. */
function freezeFile(path: string): Disposable {
  const reader = new DatabaseSync(path, { readOnly: true, timeout: 1000 })
  reader.exec('begin; select 1 from sqlite_schema')
  return reader
}

function emptyLog(connection: DatabaseSync): void {
  const usualWaitMs = pragma(connection, 'busy_timeout')
  connection.exec(`pragma busy_timeout = ${READER_WAIT_MS}`)
  try {
    const isBusy = pragma(connection, 'wal_checkpoint(truncate)') !== 0
    if (isBusy) throw new Error('another program is reading the journal, so its log cannot be emptied')
  } finally {
    connection.exec(`pragma busy_timeout = ${usualWaitMs}`)
  }
}

/** Formats 1 and 2 left deleted text all over the file, so their first scrub must rewrite it. Commits wait meanwhile. */
function rewrite(connection: DatabaseSync, path: string): void {
  const usedPages = pragma(connection, 'page_count') - pragma(connection, 'freelist_count')
  assertRoomForCopies(dirname(path), usedPages * pragma(connection, 'page_size'))
  try {
    connection.exec(`vacuum; pragma user_version = ${SECURELY_DELETED}`)
  } finally {
    // Even a rewrite that ran out of room must give that room back.
    emptyLog(connection)
  }
}

/** `vacuum` writes one copy to SQLite's temporary directory, and one to the log. */
function assertRoomForCopies(dataDirectory: string, bytes: number): void {
  const { SQLITE_TMPDIR, TMPDIR } = process.env
  const isDirectory = (path = '') => statSync(path, { throwIfNoEntry: false })?.isDirectory()
  const directories = [dataDirectory, [SQLITE_TMPDIR, TMPDIR, '/var/tmp', '/tmp'].find(isDirectory) ?? '.']
  for (const onOneDisk of Map.groupBy(directories, (directory) => statSync(directory).dev).values()) {
    const { bavail, bsize } = statfsSync(onOneDisk[0]!)
    const missingMb = Math.ceil((bytes * onOneDisk.length - bavail * bsize) / 1e6)
    if (missingMb > 0)
      throw new Error(
        `the journal must be rewritten once, which needs ${missingMb} MB more in ${onOneDisk[0]}`,
      )
  }
}

function pagesInLog(path: string, pageBytes: number): Set<number> {
  using closing = new DisposableStack()
  const log = closing.adopt(openSync(`${path}-wal`, 'r'), closeSync)
  const pages = new Set<number>()
  const number = Buffer.alloc(4)
  for (let at = LOG_HEADER_BYTES, end = fstatSync(log).size; at < end; at += FRAME_HEADER_BYTES + pageBytes) {
    readSync(log, number, { position: at })
    pages.add(number.readUInt32BE())
  }
  return pages
}

function pragma(connection: DatabaseSync, name: string): number {
  return Number(Object.values(connection.prepare(`pragma ${name}`).get() ?? {})[0])
}

/** The journal's file as numbered pages, counted from 1. */
class PageFile implements Disposable {
  readonly pageBytes: number
  readonly #descriptor: number
  readonly #buffer: Buffer
  readonly #zeros: Buffer

  constructor(path: string, pageBytes: number) {
    this.pageBytes = pageBytes
    this.#buffer = Buffer.alloc(PAGES_PER_STEP * pageBytes)
    this.#zeros = Buffer.alloc(pageBytes)
    this.#descriptor = openSync(path, 'r+')
  }

  /** Returns whether the file may have more pages after these. */
  zeroUnallocated(firstPage: number, count: number): boolean {
    const [position, length] = [(firstPage - 1) * this.pageBytes, count * this.pageBytes]
    const bytesRead = readSync(this.#descriptor, this.#buffer, { position, length })
    for (let offset = 0; offset + this.pageBytes <= bytesRead; offset += this.pageBytes) {
      const page = this.#buffer.subarray(offset, offset + this.pageBytes)
      const { start, end } = unallocatedIn(page)
      if (start >= end || page.compare(this.#zeros, start, end, start, end) === 0) continue
      writeSync(this.#descriptor, this.#zeros, 0, end - start, position + offset + start)
    }
    return bytesRead === length
  }

  sync(): void {
    fsyncSync(this.#descriptor)
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor)
  }
}

/** In a b-tree page, the space between the pointers to its cells and the cells themselves. Other pages have none. */
function unallocatedIn(page: Buffer): { start: number; end: number } {
  const headerBytes = HEADER_BYTES[page.readUInt8(0)]
  if (headerBytes === undefined) return { start: 0, end: 0 }
  const [cells, firstCell] = [page.readUInt16BE(3), page.readUInt16BE(5)]
  return { start: headerBytes + 2 * cells, end: Math.min(firstCell || page.length, page.length) }
}

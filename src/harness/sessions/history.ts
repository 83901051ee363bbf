/**
 * dsh trusts its stored sessions: it resumes one whose end is missing, and goes on appending to a
 * file that was removed or damaged. These checks change no log, so a session can always be restored.
 */
import { statSync, type Stats } from 'node:fs'
import { rename } from 'node:fs/promises'
import type { Context } from '@deepseek-ai/cordis'
import type { Session, SessionId } from '@deepseek-ai/dsh-session'
import { resolveDshHome } from '../../config/config.ts'
import { HistoryError } from '../errors.ts'
import { logPathOf, readFaultOf, readStored, type StoredSession } from '../compat/storage.ts'
import { findNewerFormat, hasHeader, newerFormatBeside, writtenByNewerDsh } from '../compat/stored-files.ts'

const NO_STORAGE = 'this host has no durable session storage'
const MISSING = 'its session is missing'
const SHORTER = 'its session is shorter than recorded'

export type { StoredSession }

/** Reads a stored session, which must have at least `length` events. With `null`, it may be absent. */
export async function readHistory(
  ctx: Context,
  id: SessionId,
  length: number | null,
): Promise<StoredSession | undefined> {
  const storage = ctx.get('sessionPersistence')
  if (!storage) throw new HistoryError(NO_STORAGE)
  const stored = await readStored(storage, id).catch(async (error: unknown) => {
    const fault = readFaultOf(error, id)
    if (fault === 'missing' && length === null) return undefined
    // dsh does not see a log of a later format. If the search for one fails, dsh's own error is reported.
    const format = await findNewerFormat(resolveDshHome(), id).catch(() => undefined)
    if (format || fault === 'newer') throw new HistoryError(writtenByNewerDsh(format), error)
    throw new HistoryError(fault === 'missing' ? MISSING : 'its session is damaged', error)
  })
  const path = stored && logPathOf(storage, stored.meta)
  const format = path && (await newerFormatBeside(path))
  if (format) throw new HistoryError(writtenByNewerDsh(format))
  if (stored && stored.events.length < (length ?? 0)) throw new HistoryError(SHORTER)
  return stored
}

export function isMissing(error: unknown): boolean {
  return error instanceof HistoryError && error.reason === MISSING
}

/** The stored log of a live session. It is read again only when its file changed unexpectedly. */
export class LiveHistory {
  readonly #ctx: Context
  readonly #session: Session
  /** The log's file. A storage without files has none. */
  readonly #path: string | undefined
  #length: number
  #file: Stats | undefined
  /** Set until `verify` succeeds, so that nothing is flushed into a log that has failed it. */
  #needsVerifying = false

  constructor(ctx: Context, session: Session, length: number) {
    this.#ctx = ctx
    this.#session = session
    this.#path = logPathOf(ctx.get('sessionPersistence'), session.header)
    this.#length = length
  }

  /** Before a turn, verifies the log if anything has touched its file since the last flush. */
  async check(): Promise<void> {
    // A backend without files checks the stored length at each write, and one comes before every model call.
    if (this.#path === undefined && !this.#needsVerifying) return
    const file = this.#stat()
    if (file?.ctimeMs === this.#file?.ctimeMs && continues(file, this.#file)) return
    await this.verify()
  }

  /** Reads before it flushes, because a flush would write into a log that is missing or damaged. */
  async verify(): Promise<void> {
    this.#needsVerifying = true
    if (this.#session.seq < this.#length) throw new HistoryError(SHORTER)
    await this.#read(this.#length)
    await this.#store(() => true)
    this.#needsVerifying = false
  }

  /** Resolves to the session's length once all of it is on disk. */
  async flush(): Promise<number> {
    if (this.#needsVerifying) await this.verify()
    return this.#store((file) => this.#file !== undefined && !continues(file, this.#file))
  }

  /**
   * If a log is removed during a turn, dsh writes the rest to a new file with no header, and `dsh web`
   * then refuses to start. Resolves to the name that such a file was given instead.
   */
  async setAsideRemnant(): Promise<string | undefined> {
    const path = this.#path
    const file = this.#stat()
    if (!path || !file?.size || !this.#file || continues(file, this.#file) || (await hasHeader(path)))
      return undefined
    const remnant = `${path}.remnant-${Date.now()}`
    await rename(path, remnant)
    return remnant
  }

  async #store(isSuspect: (file: Stats | undefined) => boolean): Promise<number> {
    const length = this.#session.seq
    const stored = await this.#ctx.sessions.flush(this.#session).catch((error: unknown) => {
      throw new HistoryError('its session could not be written', error)
    })
    if (!stored) throw new HistoryError(NO_STORAGE)
    const file = this.#stat()
    if (isSuspect(file)) await this.#read(length)
    this.#file = file
    this.#length = length
    return length
  }

  async #read(length: number): Promise<void> {
    await readHistory(this.#ctx, this.#session.id, length)
  }

  /** Synchronous, because every step of a turn calls it, and a trip through the thread pool costs far more than a `stat`. */
  #stat(): Stats | undefined {
    try {
      return this.#path === undefined ? undefined : statSync(this.#path)
    } catch {
      // A file that cannot be examined counts as changed, and the read that follows says what is wrong.
      return undefined
    }
  }
}

/** Whether this is the same file as before, at most appended to. Inode numbers alone get reused. */
function continues(file: Stats | undefined, before: Stats | undefined): boolean {
  if (!file || !before) return false
  return file.ino === before.ino && file.birthtimeMs === before.birthtimeMs && file.size >= before.size
}

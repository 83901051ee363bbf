/** Owns the two things that writing to the journal needs: the lock keeper and the writer thread. Either can die, and be restarted. */
import { statSync } from 'node:fs'
import { dirname } from 'node:path'
import pLimit from 'p-limit'
import type { Statement } from '../database.ts'
import { JournalUnusable } from '../errors.ts'
import { DirectoryLock } from './lock.ts'
import { SqliteWriter } from './writer.ts'

type OnDeath = (error: JournalUnusable) => void

export class WriteAccess implements AsyncDisposable {
  readonly #path: string
  readonly #inode: bigint
  readonly #onDeath: OnDeath
  #lock: DirectoryLock
  #writer: SqliteWriter
  /** Restarts, and the disposal, each wait for the one before. */
  readonly #oneAtATime = pLimit(1)
  #isDisposed = false

  /** `check` runs once the directory is locked, before anything can write to it. */
  static async take(path: string, check: () => void, onDeath: OnDeath): Promise<WriteAccess> {
    await using taking = new AsyncDisposableStack()
    const lock = taking.use(await DirectoryLock.take(dirname(path), onDeath))
    check()
    const writer = taking.adopt(await SqliteWriter.start(path, onDeath), (started) => started.close())
    await lock.pin(path)
    const access = new WriteAccess(path, lock, writer, onDeath)
    taking.move()
    return access
  }

  private constructor(path: string, lock: DirectoryLock, writer: SqliteWriter, onDeath: OnDeath) {
    this.#path = path
    this.#inode = statSync(this.#path, { bigint: true }).ino
    this.#lock = lock
    this.#writer = writer
    this.#onDeath = onDeath
  }

  async commit(statements: readonly Statement[]): Promise<number | undefined> {
    this.#lock.assertHeld()
    return this.#writer.commit(statements)
  }

  async scrub(): Promise<void> {
    this.#lock.assertHeld()
    await this.#writer.scrub()
  }

  /** Restarts the keeper or the thread, whichever has died. Rejects if another node has taken the directory meanwhile. */
  restart(): Promise<void> {
    return this.#oneAtATime(() => this.#restart())
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#isDisposed = true
    return this.#oneAtATime(async () => {
      await this.#lock.unpin()
      await this.#writer.close()
      await this.#lock[Symbol.asyncDispose]()
    })
  }

  async #restart(): Promise<void> {
    if (this.#isDisposed) throw new Error('the journal is closed')
    if (!this.#lock.isHeld) await this.#lockAgain()
    if (this.#writer.isRunning) return
    this.#assertSameFile()
    this.#writer = await SqliteWriter.start(this.#path, this.#onDeath)
  }

  async #lockAgain(): Promise<void> {
    await using taking = new AsyncDisposableStack()
    const lock = taking.use(await DirectoryLock.take(dirname(this.#path), this.#onDeath))
    this.#assertSameFile()
    await lock.pin(this.#path)
    taking.move()
    this.#lock = lock
  }

  /** Open connections keep the file that they opened, so writes to a replaced journal would be lost. */
  #assertSameFile(): void {
    if (statSync(this.#path, { bigint: true, throwIfNoEntry: false })?.ino === this.#inode) return
    throw new JournalUnusable('the journal was removed or replaced while the node ran. Restart dsh')
  }
}

/**
 * A process loses its POSIX locks on a file whenever it closes any handle on that file, and dsh's
 * agents read files inside dsh's process. So a small child process holds the locks instead.
 */
import { fork, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { extname, join } from 'node:path'
import { JournalUnusable } from '../errors.ts'
import type { LockRequest, LockReply } from './lock-keeper.ts'

const KEEPER = join(import.meta.dirname, `lock-keeper${extname(import.meta.filename)}`)

export class DirectoryLock implements AsyncDisposable {
  readonly #keeper: ChildProcess = fork(KEEPER, { execArgv: [], env: {}, stdio: 'ignore' })
  readonly #ended = once(this.#keeper, 'exit').catch((error: unknown) => error)
  #isReleased = false

  /**
   * Takes the data directory for this node. The operating system holds the lock, so it cannot go stale.
   * `onLoss` is called if the keeper ends before the lock is released.
   */
  static async take(
    directory: string,
    onLoss: (error: JournalUnusable) => void = () => {},
  ): Promise<DirectoryLock> {
    await using taking = new AsyncDisposableStack()
    const lock = taking.use(new DirectoryLock())
    await lock.#request({ lock: join(directory, 'lock') })
    taking.move()
    void lock.#ended.then(() => lock.#isReleased || onLoss(lost()))
    return lock
  }

  get isHeld(): boolean {
    return this.#keeper.connected
  }

  /** Shows other programs that the journal is open, so that none of them removes its write-ahead log. */
  pin(journal: string): Promise<void> {
    return this.#request({ pin: journal })
  }

  async unpin(): Promise<void> {
    // A keeper that has ended pins nothing.
    await this.#request({ unpin: true }).catch(() => {})
  }

  assertHeld(): void {
    if (!this.isHeld) throw lost()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isReleased = true
    if (this.isHeld) this.#keeper.disconnect()
    await this.#ended
  }

  async #request(request: LockRequest): Promise<void> {
    this.assertHeld()
    this.#keeper.send(request)
    const ended = this.#ended.then((cause) => Promise.reject(lost(cause)))
    const [{ error, errcode }] = (await Promise.race([once(this.#keeper, 'message'), ended])) as [LockReply]
    if (error !== undefined) throw Object.assign(new Error(error), { errcode })
  }
}

function lost(cause?: unknown): JournalUnusable {
  return new JournalUnusable('the process that held the lock on the data directory has ended', {
    cause,
  })
}

import type { SQLInputValue } from 'node:sqlite'
import { extname } from 'node:path'
import { Worker } from 'node:worker_threads'
import type { Statement } from '../database.ts'
import { JournalUnusable } from '../errors.ts'
import type { StatementKind, Transaction, WriterReply, WriterResult } from './writer-thread.ts'

const THREAD_URL = new URL(`./writer-thread${extname(import.meta.url)}`, import.meta.url)

/** The main thread's handle on the writer thread. */
export class SqliteWriter {
  readonly #thread: Worker
  readonly #kindBySql = new Map<string, number>()
  readonly #awaitingReply: PromiseWithResolvers<WriterResult>[] = []
  readonly #exited: Promise<Error>
  #failure: Error | undefined

  /** `onDeath` is called if the thread ends before it is closed. */
  static async start(path: string, onDeath: (error: JournalUnusable) => void): Promise<SqliteWriter> {
    const writer = new SqliteWriter(path)
    await writer.#nextReply()
    void writer.#exited.then((failure) => failure instanceof JournalUnusable && onDeath(failure))
    return writer
  }

  private constructor(path: string) {
    // dsh's own flags are not meant for this thread.
    this.#thread = new Worker(THREAD_URL, { workerData: path, execArgv: [] })
    this.#thread.on('message', (reply: WriterReply) => {
      const waiter = this.#awaitingReply.shift()
      if ('error' in reply) waiter?.reject(Object.assign(new Error(reply.error), { errcode: reply.errcode }))
      else waiter?.resolve(reply)
    })
    let cause: (Error & { errcode?: number }) | undefined
    this.#thread.on('error', (error: Error) => (cause = error))
    this.#exited = new Promise((resolve) => {
      this.#thread.once('exit', () => {
        const death = new JournalUnusable('the thread that writes the journal has ended', { cause })
        // SQLite's result code says more, as when the thread could not open the file.
        this.#failure ??= Object.assign(death, { errcode: cause?.errcode })
        for (const waiter of this.#awaitingReply.splice(0)) waiter.reject(this.#failure)
        resolve(this.#failure)
      })
    })
  }

  get isRunning(): boolean {
    return this.#failure === undefined
  }

  commit(statements: readonly Statement[]): Promise<number | undefined> {
    if (this.#failure) return Promise.reject(this.#failure)
    const newKinds: StatementKind[] = []
    const kinds: number[] = []
    const guards: number[] = []
    const parameters: SQLInputValue[] = []
    for (const { sql, parameters: own, isGuard } of statements) {
      let kind = this.#kindBySql.get(sql)
      if (kind === undefined) {
        this.#kindBySql.set(sql, (kind = this.#kindBySql.size))
        newKinds.push({ sql, parameterCount: own.length })
      }
      if (isGuard) guards.push(kinds.length)
      kinds.push(kind)
      for (const parameter of own) parameters.push(parameter as SQLInputValue)
    }
    this.#thread.postMessage({ newKinds, kinds, guards, parameters } satisfies Transaction)
    return this.#nextReply().then(({ failedGuard }) => failedGuard)
  }

  /** Asks for one step at a time, so that commits get their turn in between. */
  async scrub(): Promise<void> {
    do {
      if (this.#failure) throw this.#failure
      this.#thread.postMessage('scrub')
    } while ((await this.#nextReply()).hasMoreSteps)
  }

  async close(): Promise<void> {
    this.#failure ??= new Error('the journal is closed')
    this.#thread.postMessage('close')
    await this.#exited
  }

  #nextReply(): Promise<WriterResult> {
    const waiter = Promise.withResolvers<WriterResult>()
    this.#awaitingReply.push(waiter)
    return waiter.promise
  }
}

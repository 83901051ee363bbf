/**
 * dsh files each log under its session's directory, and finds one by trying every directory that any session has
 * had. With a directory for each tenant or conversation, every new one would slow all the others down. The node
 * knows where its own sessions are, so it looks there first. dsh has no hook for that, so this shadows a private
 * method.
 */
import type { Context } from '@deepseek-ai/cordis'
import { SessionId, type SessionHeader } from '@deepseek-ai/dsh-session'
import { exists } from '../../workspaces/missing.ts'
import { isFileBackend, type FileBackend } from './file-list.ts'

export interface Guess {
  readonly cwd: string
  /** If the log is not under `cwd`, there is none. */
  readonly isSure: boolean
}

export class LogFinder {
  readonly #ctx: Context
  readonly #guesses = new Map<SessionId, Guess>()

  constructor(ctx: Context) {
    this.#ctx = ctx
    ctx.inject(['sessionPersistence'], ({ sessionPersistence: storage, fiber }) => {
      if (isFileBackend(storage)) fiber.effect(() => this.#shadow(storage))
    })
  }

  /**
   * Says where to look for a session's log, until the result is disposed. By then the live session's header says where.
   */
  guess(sessionId: string, guess: Guess): Disposable {
    const id = SessionId(sessionId)
    this.#guesses.set(id, guess)
    return { [Symbol.dispose]: () => this.#guesses.get(id) === guess && this.#guesses.delete(id) }
  }

  #shadow(backend: FileBackend): () => void {
    const { findLog } = Object.getPrototypeOf(backend) as { findLog: FileBackend['findLog'] }
    backend.findLog = async (id, signal) => {
      const guess = this.#guesses.get(id) ?? this.#fromHeader(id)
      const path = guess && backend.locate({ id, cwd: guess.cwd } as SessionHeader)?.path
      if (path && (await exists(path))) return path
      return guess?.isSure ? undefined : findLog.call(backend, id, signal)
    }
    return () => void Reflect.deleteProperty(backend, 'findLog')
  }

  /** A live session that is a subagent's, or that the index lacks, is new and has a random id. No other log has it. */
  #fromHeader(id: SessionId): Guess | undefined {
    const index = this.#ctx.get('a2aNodeSidebar')?.index
    const live = this.#ctx.get('sessions')?.get(id)?.header
    const cwd = (live ?? index?.header(id))?.cwd
    const isNew = live?.origin === 'subagent' || index?.lacks(id) === true
    return cwd === undefined ? undefined : { cwd, isSure: isNew }
  }
}

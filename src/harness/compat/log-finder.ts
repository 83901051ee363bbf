/**
 * dsh files each log under its session's directory, and finds one by trying every directory that any session has
 * had. With a directory for each tenant or conversation, every new one would slow all the others down. The node
 * knows where its own sessions are, so it looks there first. dsh has no hook for that, so this shadows a private
 * method.
 */
import type { Context } from '@deepseek-ai/cordis'
import { SessionId, type SessionHeader } from '@deepseek-ai/dsh-session'
import type { SessionPersistence } from '@deepseek-ai/dsh-session-persistence'
import { exists } from '../../workspaces/missing.ts'
import { inheritedMethod } from './override.ts'

interface FileBackend extends SessionPersistence {
  findLog(id: SessionId, signal?: AbortSignal): Promise<string | undefined>
}

export interface Guess {
  readonly cwd: string
  /** If the log is not under `cwd`, there is none. */
  readonly isSure: boolean
}

export function lacksFindLog(storage: object): boolean {
  return Reflect.get(storage, 'name') === 'session-persistence-jsonl' && !inheritedMethod(storage, 'findLog')
}

export class LogFinder {
  readonly #ctx: Context
  readonly #guesses = new Map<SessionId, Guess>()

  constructor(ctx: Context) {
    this.#ctx = ctx
    ctx.inject(['sessionPersistence'], ({ sessionPersistence: storage, fiber }) => {
      if (inheritedMethod(storage, 'findLog')) fiber.effect(() => this.#shadow(storage as FileBackend))
    })
  }

  /** Until the result is disposed. After that, a session that is live says itself where it is. */
  guess(sessionId: string, guess: Guess): Disposable {
    const id = SessionId(sessionId)
    this.#guesses.set(id, guess)
    return { [Symbol.dispose]: () => this.#guesses.get(id) === guess && this.#guesses.delete(id) }
  }

  #shadow(backend: FileBackend): () => void {
    const { findLog } = Object.getPrototypeOf(backend) as { findLog: FileBackend['findLog'] }
    backend.findLog = async (id, signal) => {
      const guess = this.#guesses.get(id) ?? this.#fromLive(id)
      const path = guess && backend.locate({ id, cwd: guess.cwd } as SessionHeader)?.path
      if (path && (await exists(path))) return path
      return guess?.isSure ? undefined : findLog.call(backend, id, signal)
    }
    return () => void Reflect.deleteProperty(backend, 'findLog')
  }

  /** A subagent's id is random, so no other log can have it. */
  #fromLive(id: SessionId): Guess | undefined {
    const header = this.#ctx.get('sessions')?.get(id)?.header
    return header?.cwd === undefined ? undefined : { cwd: header.cwd, isSure: header.origin === 'subagent' }
  }
}

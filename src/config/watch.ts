/** Keeps the settings in force equal to those on disk, or says why they are not. */
import { readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '../../machines/refusal.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import { changedSettings, isLive } from './changes.ts'
import { configOf, type Config } from './config.ts'
import { ConfigError } from './errors.ts'
import { leavesOf } from './leaves.ts'
import { hubFileOf } from './overrides.ts'
import { patchFilesOf } from './profiles.ts'
import { readSaved, type Accepted, type Opening, type SettingsSource } from './source.ts'
import { readText } from './text.ts'

/** The files are compared by content, which works for every way of saving and on every file system. */
const LOOK_EVERY_MS = 500
/** A save in place passes through an empty file and a partial one. Neither may be taken for the settings. */
const SETTLE_MS = 200

/** The running node, as a save acts on it. */
export interface ReloadTarget {
  /** `false` if some of it did not start. Then every save reopens it. */
  readonly isWhole: boolean
  apply(config: Config): void
  /** Resolves once stopping is harmless, or has been waited for long enough. `false`: an operator cancelled it. */
  drain(): Promise<boolean>
  /** An operator is about to stop the node, and relies on it to start nothing. */
  isDrainOrdered(): boolean
}

export class SettingsWatch {
  /** Why the settings on disk are not in force. Each names its file and line, where it has them. */
  problems: readonly string[] = []
  readonly #source: SettingsSource
  readonly #log: Log
  readonly #areUnintended: boolean
  readonly #closed = new AbortController()
  #inForce: Accepted
  /** The latest save needs a reopening, which waits for an operator's drain to be cancelled. */
  #isPostponed = false
  #wake = () => {}

  constructor(source: SettingsSource, opening: Opening, log: Log) {
    this.#source = source
    this.#log = log
    this.#inForce = opening
    this.#areUnintended = opening.areUnintended
    this.#report(opening.problems)
    source.onGiven(() => this.#wake())
  }

  /** Takes one save at a time, until the watch is closed or a save reopens the node. */
  async follow(target: ReloadTarget): Promise<void> {
    const { signal } = this.#closed
    let handled: string | undefined
    while (!signal.aborted) {
      if (this.#isPostponed && !target.isDrainOrdered()) handled = undefined
      const seen = await this.#look()
      if (seen === handled) await this.#rest()
      else if (await this.#holds(seen, SETTLE_MS)) {
        const saved = await readSaved(this.#source).catch((error: unknown) => asConfigError(error))
        if (!(await this.#holds(seen, 0))) continue
        handled = seen
        this.#isPostponed = false
        try {
          if (saved instanceof ConfigError) this.#refuse(saved, target)
          else await this.#take(saved, target)
        } catch (error) {
          this.#report(asConfigError(error).problems)
        }
      }
    }
  }

  /** Keeps the supervisor refusing, with the journal unopened, until a save has mended the files. */
  assertIntended(): void {
    if (this.#areUnintended)
      throw new Refusal(
        'unavailable',
        "the node cannot take work: its settings have a mistake. The node's log has the line",
      )
  }

  close(): void {
    this.#closed.abort()
    this.#wake()
  }

  async #take(saved: Accepted, target: ReloadTarget): Promise<void> {
    const changed = changedSettings(this.#inForce.row, saved.row)
    const reopening = changed.filter((setting) => !target.isWhole || !isLive(setting))
    if (reopening.length > 0 || this.#areUnintended) return this.#reopen(saved, reopening, target)
    if (isDeepStrictEqual(saved.config, this.#inForce.config) && this.problems.length === 0) return
    this.#apply(saved, target)
    this.problems = []
    this.#log.info('applied the saved settings', { changed })
  }

  async #reopen(saved: Accepted, because: string[], target: ReloadTarget): Promise<void> {
    // A mistyped path would otherwise be found only once the door had closed.
    for (const [key, path] of filesNamedIn(saved.row)) readText(path, key)
    this.#postponeIfDrainOrdered(because, target)
    this.#log.info('reopening for the saved settings', { because })
    this.problems = []
    if (!(await target.drain()))
      throw new ConfigError([
        `${because.join(', ')}: needs a reopening, whose drain was cancelled. Restart the node`,
      ])
    this.#postponeIfDrainOrdered(because, target)
    if (this.#closed.signal.aborted) return
    this.#source.accepted = saved
    this.#source.reload()
    this.close()
  }

  /** A reopened node takes work, so stopping it would no longer be harmless. */
  #postponeIfDrainOrdered(because: string[], target: ReloadTarget): void {
    if (!target.isDrainOrdered()) return
    this.#isPostponed = true
    throw new ConfigError([
      `${because.join(', ')}: needs a reopening, which would end the drain. Restart the node, or cancel the drain`,
    ])
  }

  /** The token files of the settings in force are still followed, so that a mistake cannot keep a token alive. */
  #refuse({ problems }: ConfigError, target: ReloadTarget): void {
    this.#report(problems)
    const { row, config } = this.#inForce
    const reread = attempt(() => configOf(row))
    if (reread instanceof ConfigError || isDeepStrictEqual(reread, config) || this.#areUnintended) return
    this.#apply({ row, config: reread }, target)
    this.#log.info('applied the token files alone')
  }

  #apply(accepted: Accepted, target: ReloadTarget): void {
    target.apply(accepted.config)
    this.#source.accepted = this.#inForce = accepted
  }

  #report(problems: readonly string[]): void {
    if (isDeepStrictEqual(problems, this.problems)) return
    this.problems = problems
    const outcome = this.#areUnintended ? 'the node takes no work' : 'the previous ones stay in force'
    this.#log.error(`refused the saved settings, so ${outcome}`, { problems })
  }

  /** Everything that the settings are made from. */
  async #look(): Promise<string> {
    const files = [...patchFilesOf(this.#source.profile), hubFileOf(process.env), ...this.#namedFiles()]
    const contents = await Promise.all(files.map((file) => readFile(file, 'latin1').catch(describeError)))
    return JSON.stringify([contents, this.#source.given()])
  }

  /** Also those of a refused save, which may only be waiting for its file. */
  #namedFiles(): Set<string> {
    return new Set([this.#inForce.row, this.#source.given()].flatMap(filesNamedIn).map(([, path]) => path))
  }

  async #holds(seen: string, afterMs: number): Promise<boolean> {
    await sleep(afterMs, undefined, { ref: false })
    return seen === (await this.#look()) && !this.#closed.signal.aborted
  }

  async #rest(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.#wake = resolve
    using _ = setTimeout(resolve, LOOK_EVERY_MS).unref()
    await promise
  }
}

function filesNamedIn(row: unknown): [key: string, path: string][] {
  return [...leavesOf(row)].flatMap(([key, path]) =>
    key.endsWith('File') && typeof path === 'string' ? [[key, path]] : [],
  )
}

function attempt<Result>(read: () => Result): Result | ConfigError {
  try {
    return read()
  } catch (error) {
    return asConfigError(error)
  }
}

function asConfigError(error: unknown): ConfigError {
  return error instanceof ConfigError ? error : new ConfigError([describeError(error)])
}

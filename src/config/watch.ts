/** Watches the settings files. A save is applied at once, or reopens the node, or is refused with its reasons. */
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
const POLL_MS = 500
/**
 * How long the files must stay unchanged. An editor that saves in place leaves them empty or partial for a
 * moment.
 */
const SETTLE_MS = 200

/** The running node, to which saves are applied. */
export interface ReloadTarget {
  /** `false` if a part failed to start. Every save then reopens the node, to give that part another try. */
  readonly hasFullyStarted: boolean
  apply(config: Config): void
  /** Resolves once the node has drained or the drain has timed out, or to `false` if an operator cancelled it. */
  drain(): Promise<boolean>
  /** Whether an operator has drained the node, and so relies on it to start no work. */
  isDrainOrdered(): boolean
}

/** A save needs the node reopened, which has to wait until an operator's drain is cancelled. */
class ReopeningPostponed extends ConfigError {}

export class SettingsWatch {
  /** Why the settings on disk are not in force. Each names its file and line, where it has them. */
  problems: readonly string[] = []
  readonly #source: SettingsSource
  readonly #log: Log
  readonly #areFallback: boolean
  readonly #closed = new AbortController()
  #inForce: Accepted
  #wake = () => {}

  constructor(source: SettingsSource, opening: Opening, log: Log) {
    this.#source = source
    this.#log = log
    this.#inForce = opening
    this.#areFallback = opening.areFallback
    this.#report(opening.problems)
    source.onGiven(() => this.#wake())
  }

  /** Handles one save at a time, until the watch is closed or a save reopens the node. */
  async follow(target: ReloadTarget): Promise<void> {
    const { signal } = this.#closed
    let handled: { readonly contents: string; readonly isPostponed: boolean } | undefined
    while (!signal.aborted) {
      const contents = await this.#readInputs()
      const mayResume = handled?.isPostponed === true && !target.isDrainOrdered()
      if (contents === handled?.contents && !mayResume) await this.#awaitNextPoll()
      else if (await this.#isUnchangedAfter(SETTLE_MS, contents)) {
        const saved = await readSaved(this.#source).catch(asConfigError)
        if (!(await this.#isUnchangedAfter(0, contents))) continue
        const error = await this.#handle(saved, target).then(() => undefined, asConfigError)
        if (error) this.#report(error.problems)
        handled = { contents, isPostponed: error instanceof ReopeningPostponed }
      }
    }
  }

  /** Throws while the node has only fallback settings. That keeps the journal closed until a save mends the files. */
  assertNotFallback(): void {
    if (this.#areFallback)
      throw new Refusal(
        'unavailable',
        "the node cannot take work: its settings have a mistake. The node's log has the line",
      )
  }

  close(): void {
    this.#closed.abort()
    this.#wake()
  }

  async #handle(saved: Accepted | ConfigError, target: ReloadTarget): Promise<void> {
    if (saved instanceof ConfigError) return this.#refuse(saved, target)
    const changed = changedSettings(this.#inForce.row, saved.row)
    const reopening = changed.filter((setting) => !target.hasFullyStarted || !isLive(setting))
    if (reopening.length > 0 || this.#areFallback) return this.#reopen(saved, reopening, target)
    if (isDeepStrictEqual(saved.config, this.#inForce.config) && this.problems.length === 0) return
    this.#apply(saved, target)
    this.problems = []
    this.#log.info('applied the saved settings', { changed })
  }

  async #reopen(saved: Accepted, because: string[], target: ReloadTarget): Promise<void> {
    // Check the files first. Otherwise a mistyped path would be found only after the node had stopped serving.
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

  /** Reopening would end the operator's drain, and the node would take work just as it is about to be stopped. */
  #postponeIfDrainOrdered(because: string[], target: ReloadTarget): void {
    if (!target.isDrainOrdered()) return
    throw new ReopeningPostponed([
      `${because.join(', ')}: needs a reopening, which would end the drain. Restart the node, or cancel the drain`,
    ])
  }

  /**
   * Even while a save is refused, token files are reread, so that a mistake elsewhere cannot keep a revoked
   * token valid.
   */
  #refuse({ problems }: ConfigError, target: ReloadTarget): void {
    this.#report(problems)
    const { row, config } = this.#inForce
    const reread = attempt(() => configOf(row))
    if (reread instanceof ConfigError || isDeepStrictEqual(reread, config) || this.#areFallback) return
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
    const outcome = this.#areFallback ? 'the node takes no work' : 'the previous ones stay in force'
    this.#log.error(`refused the saved settings, so ${outcome}`, { problems })
  }

  /** The contents of every input to the settings, as one string to compare. */
  async #readInputs(): Promise<string> {
    const files = [...patchFilesOf(this.#source.profile), hubFileOf(process.env), ...this.#namedFiles()]
    const contents = await Promise.all(files.map((file) => readFile(file, 'latin1').catch(describeError)))
    return JSON.stringify([contents, this.#source.given()])
  }

  /**
   * The files that the settings name. Those of a refused save count too, since a missing file may be why it was
   * refused.
   */
  #namedFiles(): Set<string> {
    return new Set([this.#inForce.row, this.#source.given()].flatMap(filesNamedIn).map(([, path]) => path))
  }

  async #isUnchangedAfter(ms: number, contents: string): Promise<boolean> {
    await sleep(ms, undefined, { ref: false })
    return contents === (await this.#readInputs()) && !this.#closed.signal.aborted
  }

  async #awaitNextPoll(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.#wake = resolve
    using _ = setTimeout(resolve, POLL_MS).unref()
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

/**
 * An agent remembers the files that it has worked on, so its conversation must never go on without them. The journal
 * keeps a sample of their names, by which a replica or a restored node can tell that they are missing.
 */
import { isDeepStrictEqual } from 'node:util'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import pLimit from 'p-limit'
import type { Binding } from '../../../machines/vocabulary.ts'
import type { WorkspaceFileStore } from '../../journal/workspace-files.ts'
import { exists } from '../../workspaces/missing.ts'
import { matchesSample, someEntries, takeSample, type FileSample } from '../../workspaces/sample.ts'
import type { StoredSession } from '../sessions/history.ts'
import { FileUse } from './file-use.ts'

export class FileMemory {
  readonly #store: () => WorkspaceFileStore
  readonly #binding: Binding
  readonly #directory: string
  readonly #use: FileUse
  readonly #saves = pLimit(1)
  #sample: FileSample | undefined

  /** `directory` is where the conversation would run on this node. Nothing is written. */
  static async load(
    store: () => WorkspaceFileStore,
    binding: Binding,
    directory: string,
    session?: StoredSession,
  ) {
    const memory = new FileMemory(store, binding, directory, new FileUse(directory, session?.events ?? []))
    if (memory.#use.hasLooked) memory.#sample = await store().get(binding.sessionId)
    return memory
  }

  private constructor(store: () => WorkspaceFileStore, binding: Binding, directory: string, use: FileUse) {
    this.#store = store
    this.#binding = binding
    this.#directory = directory
    this.#use = use
  }

  /** The agent has read or changed the directory. */
  get isInUse(): boolean {
    return this.#use.hasLooked
  }

  /** Whether the directory has the conversation's files, if it has any. */
  async isWhole(): Promise<boolean> {
    if (this.#sample) return matchesSample(this.#directory, this.#sample)
    return !this.#use.hasLooked || this.#seemsWhole()
  }

  /** Whether the event calls for a `save`. */
  record(event: SessionEvent): boolean {
    return this.#use.record(event)
  }

  /** Looks at the directory once the saves before it have ended, and stores what has changed. */
  save(): Promise<void> {
    return this.#saves(() => this.#save())
  }

  async #save(): Promise<void> {
    if (!this.#use.hasLooked) return
    // If the whole directory is gone, the files were lost and not deleted by the agent, so the sample stays.
    if (this.#sample && !(await exists(this.#directory))) return
    const sample = await takeSample(this.#directory, this.#use.written, this.#sample?.paths ?? [])
    if (isDeepStrictEqual(sample, this.#sample)) return
    await this.#store().put(this.#binding.sessionId, sample)
    this.#sample = sample
  }

  /**
   * A session from journal format 1 has no sample, so it is judged by its events. In doubt, its files count as
   * missing.
   */
  async #seemsWhole(): Promise<boolean> {
    const { written, hasActedUnseen } = this.#use
    const directory = this.#directory
    const hasFiles = (await someEntries(directory)).length > 0
    if (directory !== this.#binding.cwd) return hasFiles && matchesSample(directory, { paths: written })
    return hasFiles || ((hasActedUnseen || written.length === 0) && exists(directory))
  }
}

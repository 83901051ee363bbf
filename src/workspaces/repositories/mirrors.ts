/** Local copies of the operator's repositories. Only here does git get a URL, or the host's credentials. */
import { hash } from 'node:crypto'
import { addAbortListener } from 'node:events'
import { join } from 'node:path'
import { WorkspaceError } from '../errors.ts'
import { git, GitError } from './git.ts'

export interface RepositorySettings {
  readonly name: string
  readonly url: string
}

/** Where a mirror keeps the remote's `HEAD`. It is fetched only on demand, since a remote need not have one. */
const DEFAULT_REF = 'refs/a2a/default'
/** These would point git at another repository than the mirror. */
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|NAMESPACE)$/u
/** Objects stay in packs, which are quick to copy, and nothing repacks them behind a clone's back. */
const FETCH_SETTINGS = ['fetch.unpackLimit=1', 'gc.autoDetach=false', 'maintenance.autoDetach=false']

export const repositoryError = (message: string, cause?: unknown) =>
  new WorkspaceError(
    { code: 'REPOSITORY_UNAVAILABLE', message: `REPOSITORY_UNAVAILABLE: ${message}` },
    { cause },
  )

export class Mirrors {
  readonly #directory: string
  readonly #mirrors = new Map<string, Mirror>()

  constructor(dataDirectory: string) {
    this.#directory = join(dataDirectory, 'mirrors')
  }

  /**
   * A repository whose URL changes gets a new mirror, without the old commits. A change of password keeps the
   * mirror.
   */
  of({ name, url }: RepositorySettings): Mirror {
    const place = url.replace(/(?<=:\/\/)[^/]*@/u, '')
    const path = join(this.#directory, `${name}-${hash('sha256', place).slice(0, 12)}.git`)
    const mirror = this.#mirrors.get(path) ?? new Mirror(path)
    this.#mirrors.set(path, mirror)
    return mirror
  }
}

class Mirror {
  readonly #path: string
  #queue: Promise<unknown> = Promise.resolve()
  #requests = 0
  /** How many requests had been made when the last successful fetch began. Those need no fetch of their own. */
  #fetched = { requests: 0, hasDefault: false }

  constructor(path: string) {
    this.#path = path
  }

  /** Fetches, then makes a bare clone with hard links to the mirror's objects. Resolves to the ref's commit. */
  async clone(
    repository: RepositorySettings,
    ref: string,
    target: string,
    signal: AbortSignal,
  ): Promise<string> {
    const request = ++this.#requests
    const needsDefault = ref === 'HEAD'
    const ahead = this.#queue
    const done = Promise.withResolvers<void>()
    this.#queue = ahead.then(() => done.promise)
    try {
      await unlessAborted(ahead, signal)
      const { requests, hasDefault } = this.#fetched
      if (requests < request || (needsDefault && !hasDefault))
        await this.#fetch(repository, needsDefault, signal)
      const commit = await this.#resolve(repository, ref, signal)
      await git(['clone', '--quiet', '--bare', '--template=', '--', this.#path, target], { signal })
      return commit
    } finally {
      done.resolve()
    }
  }

  async #fetch({ name, url }: RepositorySettings, hasDefault: boolean, signal: AbortSignal): Promise<void> {
    const requests = this.#requests
    const inherited = Object.entries(process.env).filter(([variable]) => !REPOSITORY_VARIABLES.test(variable))
    const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0', A2A_NODE_FETCH_URL: url }
    // The URL may hold a password, so it is written to no file.
    const settings = [
      '--config-env=remote.origin.url=A2A_NODE_FETCH_URL',
      ...FETCH_SETTINGS.flatMap((each) => ['-c', each]),
    ]
    const refs = ['+refs/*:refs/*', ...(hasDefault ? [`+HEAD:${DEFAULT_REF}`] : [])]
    const fetch = ['fetch', '--quiet', '--prune', '--no-write-fetch-head', 'origin', ...refs]
    try {
      await git(['init', '--quiet', '--bare', '--template=', this.#path], { signal })
      await git([`--git-dir=${this.#path}`, ...settings, ...fetch], { signal, env })
    } catch (error) {
      throw repositoryError(`repository "${name}" could not be fetched. The node's log has the cause.`, error)
    }
    this.#fetched = { requests, hasDefault }
  }

  async #resolve({ name }: RepositorySettings, ref: string, signal: AbortSignal): Promise<string> {
    const revision = ref === 'HEAD' ? DEFAULT_REF : ref
    // `merge-base X X` accepts only a commit, prints its id, and gives a clear error for a bad name.
    const args = [`--git-dir=${this.#path}`, 'merge-base', '--end-of-options', revision, revision]
    try {
      return (await git(args, { signal })).trim()
    } catch (error) {
      if (!(error instanceof GitError)) throw error
      throw repositoryError(`repository "${name}" cannot be checked out: ${error.message}`)
    }
  }
}

async function unlessAborted(wait: Promise<unknown>, signal: AbortSignal): Promise<void> {
  const aborted = Promise.withResolvers<unknown>()
  using _listener = addAbortListener(signal, aborted.resolve)
  await Promise.race([wait, aborted.promise])
  signal.throwIfAborted()
}

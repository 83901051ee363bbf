/** Which directory a conversation runs in, and who may run there. */
import { hash } from 'node:crypto'
import { statSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { isAbsolute, join, resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { SessionId } from '@deepseek-ai/dsh-session'
import { invalid } from '../../machines/refusal.ts'
import { ownerOf, type Caller } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import { accessError } from './errors.ts'
import type { HostOptions } from './options.ts'
import { contains, overlap, realLocation, safeName } from '../workspaces/paths.ts'

export class Workspaces {
  readonly #ctx: Context
  readonly #options: HostOptions
  /** An agent that could write here could rewrite the journal, or dsh's live-reloaded settings. */
  readonly #reserved: readonly string[]
  readonly #callersRoot: string
  readonly #default: string

  constructor(ctx: Context, options: HostOptions) {
    this.#ctx = ctx
    this.#options = options
    this.#reserved = [options.dshHome, options.dataDirectory].map((path) => realLocation(resolve(path)))
    this.#callersRoot = realLocation(`${resolve(options.dshHome)}-workspaces`)
    const wanted = realLocation(resolve(options.agent.cwd ?? '.'))
    this.#default = this.#isReserved(wanted) ? join(this.#callersRoot, 'default') : wanted
    if (this.#default !== wanted) {
      options.log.warn("the workspace overlaps dsh's home or the data directory, so agents work in another", {
        wanted,
        workspace: this.#default,
      })
    }
  }

  directoryOf(caller: Caller): string {
    if (caller.access === 'full') return this.#default
    const name = `${safeName(caller.id).slice(0, 24)}-${hash('sha256', ownerOf(caller)).slice(0, 32)}`
    return caller.door === 'hub' ? join(this.#callersRoot, HUB, name) : join(this.#callersRoot, name)
  }

  /** Whether it is a confined caller's, and so may hold anything that such a caller's shell can make. */
  isConfined(cwd: string): boolean {
    return contains(this.#callersRoot, cwd) && !contains(this.#default, cwd)
  }

  /** What no sandbox may see, wherever it lies. */
  get privateDirectories(): readonly string[] {
    return [...this.#reserved, this.#callersRoot, this.#default]
  }

  /** The directory that a hint names by id, title or absolute path. */
  find(hint: string): string {
    const registered = this.#ctx.get('workspaceRegistry')?.list() ?? []
    const named = this.#named(hint, registered)
    if (named === undefined && !isAbsolute(hint)) {
      throw invalid('workspace not found: give the id or title of one, or an absolute path')
    }
    const directory = realDirectory(named ?? hint)
    const { workspaceRoots } = this.#options
    const roots =
      workspaceRoots.length > 0
        ? workspaceRoots.map(realDirectory)
        : [this.#default, ...registered.map(({ path }) => path)]
    if (
      !directory ||
      (directory !== this.#default && !roots.some((root) => root && contains(root, directory)))
    ) {
      throw invalid('workspace is not a directory inside workspaceRoots')
    }
    if (this.#isReserved(directory)) throw invalid(RESERVED)
    return directory
  }

  /** Settings can change after a conversation was bound, so its directory is judged again at each use. */
  assertAllowed(cwd: string, caller: Caller): void {
    const directory = realLocation(cwd)
    if (this.#isReserved(directory)) throw accessError(RESERVED)
    if (caller.access !== 'full' && !this.#isOwn(directory, caller)) {
      throw accessError(
        "this conversation is bound to a directory that is not the caller's own; start a new one",
      )
    }
  }

  /** Why nobody at all may run there, if that is so. */
  whyForbidden(cwd: string): string | undefined {
    return this.#isReserved(realLocation(cwd)) ? `it runs in ${cwd}, but ${RESERVED}` : undefined
  }

  async create(cwd: string): Promise<void> {
    await mkdir(cwd, { recursive: true, mode: contains(this.#callersRoot, cwd) ? 0o700 : undefined })
  }

  /** Groups the session in the UI's sidebar. No task depends on that, so a failure is only logged. */
  async attach(cwd: string, sessionId: SessionId): Promise<void> {
    const registry = this.#ctx.get('workspaceRegistry')
    const title = cwd === this.#default ? this.#options.agent.workspaceTitle : null
    try {
      const workspace = await registry?.create(cwd, title ?? undefined)
      await workspace?.attachSession(sessionId)
    } catch (error) {
      this.#options.log.warn('a session is not listed under its workspace', {
        sessionId,
        error: describeError(error),
      })
    }
  }

  #named(
    hint: string,
    registered: readonly { id: string; title: string; path: string }[],
  ): string | undefined {
    const byId = registered.find(({ id }) => id === hint)
    if (byId) return byId.path
    const paths = new Set(registered.filter(({ title }) => title === hint).map(({ path }) => path))
    if (hint === this.#options.agent.workspaceTitle) paths.add(this.#default)
    if (paths.size > 1) throw invalid('several workspaces have this title: give an id or a path')
    return [...paths][0]
  }

  /** The hub's door decides who may address a conversation, and lets the coordinator address any node's. */
  #isOwn(directory: string, caller: Caller): boolean {
    if (caller.door === 'hub') return contains(join(this.#callersRoot, HUB), directory)
    return directory === this.directoryOf(caller)
  }

  #isReserved(directory: string): boolean {
    return this.#reserved.some((reserved) => overlap(reserved, directory))
  }
}

const HUB = 'hub'
const RESERVED = "a workspace may not contain, or lie inside, dsh's home or the node's data directory"

/** The real location of a directory that exists or could be created. */
function realDirectory(path: string): string | undefined {
  try {
    const location = realLocation(path)
    return (statSync(location, { throwIfNoEntry: false })?.isDirectory() ?? true) ? location : undefined
  } catch {
    // A broken link, or a file on the way: no directory can be there.
    return undefined
  }
}

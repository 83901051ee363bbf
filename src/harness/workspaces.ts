/** Which directory a conversation runs in, and who may run there. */
import { existsSync, statSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { isAbsolute, join, resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { SessionId } from '@deepseek-ai/dsh-session'
import { WORKSPACE_MISSING } from '../../machines/failures.ts'
import { invalid } from '../../machines/refusal.ts'
import type { Binding, Caller, RepositoryChoice } from '../../machines/vocabulary.ts'
import type { AgentId } from '../common/agents.ts'
import { describeError } from '../common/errors.ts'
import { isNodeSession } from '../runtime/identity.ts'
import { AgentError } from '../runtime/ports/agents.ts'
import { Layout } from '../workspaces/layout.ts'
import { exists } from '../workspaces/missing.ts'
import { contains, overlap, realLocation } from '../workspaces/paths.ts'
import { Quotas } from '../workspaces/quota.ts'
import { Repositories } from '../workspaces/repositories/repositories.ts'
import type { SharedDirectory } from '../workspaces/sharing.ts'
import { settingsToAdmit } from './agent-settings.ts'
import { accessError } from './errors.ts'
import { FileMemory } from './files/memory.ts'
import type { HostOptions } from './options.ts'
import type { StoredSession } from './sessions/history.ts'

/** One conversation's directory on this node. */
export interface Workspace {
  readonly directory: string
  readonly memory: FileMemory
  /** Makes the directory if it is not there. Rejects instead if it should hold files of the conversation. */
  enter(): Promise<void>
}

export class Workspaces {
  readonly quotas: Quotas
  readonly repositories: Repositories
  readonly #ctx: Context
  readonly #options: HostOptions
  readonly #layout: Layout
  /** An agent that could write here could rewrite the journal, or dsh's live-reloaded settings. */
  readonly #reserved: readonly string[]
  readonly #default: string

  constructor(ctx: Context, options: HostOptions) {
    this.#ctx = ctx
    this.#options = options
    this.#layout = new Layout(options.dshHome)
    this.quotas = new Quotas(this.#layout, options.limits)
    this.repositories = new Repositories(options)
    this.#reserved = [options.dshHome, options.dataDirectory].map((path) => realLocation(resolve(path)))
    const wanted = realLocation(resolve(options.agent.cwd ?? '.'))
    this.#default = this.#isReserved(wanted) ? join(this.#layout.root, 'default') : wanted
    if (this.#default !== wanted) {
      options.log.warn("the workspace overlaps dsh's home or the data directory, so agents work in another", {
        wanted,
        workspace: this.#default,
      })
    }
  }

  /** What replicas must share. */
  get shared(): SharedDirectory[] {
    const { agent, auth, hub, dshHome } = this.#options
    const callers = [...auth.clients, ...(auth.jwt?.grants ?? []), ...(hub.nodeId === null ? [] : [hub])]
    const isDefaultUsed = agent.cwd !== null || callers.some(({ access }) => access === 'full')
    const attachments = join(dshHome, 'attachments')
    return [
      { role: "callers' directories", path: this.#layout.root, isUsed: true },
      { role: 'the default workspace', path: this.#default, isUsed: isDefaultUsed },
      ...this.#agentDirectories.map((path) => ({ role: `the workspace ${path}`, path, isUsed: true })),
      { role: 'images', path: attachments, isUsed: existsSync(attachments) },
    ]
  }

  /** Where a new conversation is to run. Throws a `Refusal` for a repository that the caller may not use. */
  directoryOf(caller: Caller, repository?: RepositoryChoice): string {
    if (repository) this.repositories.assertOffered(caller, repository)
    if (repository || settingsToAdmit(this.#options, caller.agent).workspacePer === 'conversation') {
      return this.#layout.conversationDirectory(caller, repository?.name)
    }
    return caller.access === 'full' ? this.#defaultOf(caller.agent) : this.#layout.callerDirectory(caller)
  }

  /** Whether it is a confined caller's, and so may hold anything that such a caller's shell can make. */
  isConfined(cwd: string): boolean {
    return contains(this.#layout.root, cwd) && !contains(this.#default, cwd)
  }

  /** What no sandbox may see, wherever it lies. */
  get privateDirectories(): readonly string[] {
    return [...this.#reserved, this.#layout.root, this.#default, ...this.#agentDirectories]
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
        : [this.#default, ...this.#agentDirectories, ...registered.map(({ path }) => path)]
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
    if (caller.access !== 'full' && !this.#layout.belongsTo(caller, directory)) {
      throw accessError(
        "this conversation is bound to a directory that is not the caller's own; start a new one",
      )
    }
  }

  /** Where this node keeps a directory of the conversation's, whichever node or home named it. */
  relocate({ cwd: bound, workspaceHint }: Binding, cwd = bound): string {
    const isGivenOut = workspaceHint === undefined && cwd !== this.#default
    return (isGivenOut && this.#layout.relocate(cwd)) || cwd
  }

  /** Finds a conversation's directory on this node. It creates nothing. */
  async open(binding: Binding, session: StoredSession | undefined, agent?: AgentId): Promise<Workspace> {
    const directory = await this.#directoryFor(binding, session, agent)
    const memory = await FileMemory.load(this.#options.workspaceFiles, binding, directory, session)
    const mode = contains(this.#layout.root, directory) ? 0o700 : undefined
    return {
      directory,
      memory,
      async enter() {
        if (!(await memory.isWhole())) throw new AgentError(WORKSPACE_MISSING)
        // This runs before every turn, and the directory is nearly always there.
        if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
          await mkdir(directory, { recursive: true, mode })
      },
    }
  }

  /** Why nobody at all may run in the conversation's directory, if that is so. */
  whyForbidden(binding: Binding): string | undefined {
    const cwd = this.relocate(binding)
    return this.#isReserved(realLocation(cwd)) ? `it runs in ${cwd}, but ${RESERVED}` : undefined
  }

  /**
   * Groups the session in the UI's sidebar. No task depends on that, so a failure is only logged. dsh rewrites
   * its list of workspaces each time, so those of which a caller can have any number stay out of it.
   */
  async attach(cwd: string, sessionId: SessionId, caller: Caller): Promise<void> {
    if (
      this.#layout.belongsTo(caller, cwd) &&
      cwd !== this.#layout.callerDirectory({ ...caller, tenant: '' })
    )
      return
    const registry = this.#ctx.get('workspaceRegistry')
    const title = cwd === this.#default ? this.#options.agent.workspaceTitle : null
    try {
      const known = registry?.list().find(({ path }) => path === cwd)
      const workspace = known ?? (await registry?.create(cwd, title ?? undefined))
      // The node's own sessions are grouped many at a time. An imported one counts as a person's.
      if (isNodeSession(sessionId)) this.#ctx.get('a2aNodeSidebar')?.show(sessionId)
      else await workspace?.attachSession(sessionId)
    } catch (error) {
      this.#options.log.warn('a session is not listed under its workspace', {
        sessionId,
        error: describeError(error),
      })
    }
  }

  /**
   * A session stays in a directory that the node did not give out, for as long as that exists. Where it does not,
   * a conversation that began in one node's default workspace goes on in this node's.
   */
  async #directoryFor(binding: Binding, session: StoredSession | undefined, agent: AgentId): Promise<string> {
    const last = session?.meta.cwd ?? binding.cwd
    if (binding.workspaceHint !== undefined || this.#layout.relocate(last))
      return this.relocate(binding, last)
    for (const directory of [last, binding.cwd]) if (await exists(directory)) return directory
    // An agent's own directory is made when it is first entered.
    return this.#agentDirectories.includes(binding.cwd) ? binding.cwd : this.#defaultOf(agent)
  }

  #defaultOf(agent: AgentId): string {
    const cwd = this.#options.agents.find(({ id }) => id === agent)?.cwd
    return cwd ? realLocation(cwd) : this.#default
  }

  /** The default workspaces that named agents have of their own. */
  get #agentDirectories(): string[] {
    return this.#options.agents.flatMap(({ cwd }) => (cwd ? realLocation(cwd) : []))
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

  #isReserved(directory: string): boolean {
    return this.#reserved.some((reserved) => overlap(reserved, directory))
  }
}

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

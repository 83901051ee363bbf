/**
 * Keeps each agent to its caller's access. A confinement lasts as long as its agent does, not only while a
 * conversation holds that agent, because the end of a background job wakes one that the UI has kept live.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type {} from '@deepseek-ai/dsh-host-webserver'
import type { Caller } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import { AgentError } from '../../runtime/ports/agents.ts'
import { contains } from '../../workspaces/paths.ts'
import {
  Sandboxes,
  SandboxUnavailable,
  type Sandbox,
  type SandboxRequest,
} from '../../workspaces/sandbox/sandboxes.ts'
import type { Spills } from '../bounds/spills.ts'
import { accessError } from '../errors.ts'
import { quotaOf } from '../files/quota.ts'
import type { HostOptions } from '../options.ts'
import type { Workspaces } from '../workspaces.ts'
import { applyAllowList } from './allow-list.ts'
import { confined, type Toolset } from './confined.ts'
import { keepHostReadersOut } from './host-readers.ts'
import { sandboxTools } from './sandbox-tools.ts'
import { jobsOf, killJob } from '../compat/jobs.ts'

type SandboxedTools = AsyncDisposable & { readonly sandbox: Sandbox }

interface Confinement {
  readonly toolset: Toolset
  readonly directory: string
  readonly allowList: readonly (() => void)[]
  /** Until the sandbox's tools are there, the allow-list refuses the ones that they shadow. */
  readonly tools: Promise<SandboxedTools | undefined>
}

export class Confinements {
  readonly #ctx: Context
  readonly #options: HostOptions
  readonly #spills: Spills
  readonly #sandboxes: Sandboxes
  readonly #confinements = new Map<Agent, Confinement>()

  constructor(ctx: Context, options: HostOptions, workspaces: Workspaces, spills: Spills) {
    this.#ctx = ctx
    this.#options = options
    this.#spills = spills
    this.#sandboxes = new Sandboxes({
      settings: options.sandbox,
      privateDirectories: workspaces.privateDirectories,
      closedPorts: () => [ctx.get('webServer')?.port ?? []].flat(),
    })
    keepHostReadersOut(ctx, (path) => this.#toolsetsAt(path))
    ctx.on('agent/disposed', ({ agent }) => void this.#lift(agent))
    ctx.effect(() => () => Promise.all(this.#confinements.keys().map((agent) => this.#abandon(agent))))

    // A sandboxed shell can plant links in its directory, so a session there is confined even if a person
    // opens it in the UI.
    const adopt = (agent: Agent) => {
      const { cwd, origin } = agent.session.header
      const mayBePlanted = cwd !== undefined && this.#isOffered() && workspaces.isConfined(cwd)
      if (mayBePlanted && origin !== 'subagent') this.#confine(agent, cwd, 'sandboxedFiles')
    }
    ctx.on('agent/created', ({ agent }) => adopt(agent))
    ctx.agents.list().forEach(adopt)
    if (this.#isOffered()) this.#sandboxes.probe().catch((error: unknown) => this.#report(error))
  }

  /** Gives the agent exactly the caller's access, whatever it had. Rejects if that cannot be enforced. */
  async admit(agent: Agent, directory: string, { access }: Caller): Promise<void> {
    if (access === 'full') return this.#lift(agent)
    if (agent.ctx.tools.get('run_code', agent)) {
      throw accessError('this caller may not run code, and the preset offers its tools only through code')
    }
    // A caller's access can change, or differ between its tokens, so its agents can differ in one directory.
    const others = [...this.#confinements].filter(
      ([other, its]) => other !== agent && its.directory === directory,
    )
    const isBesideShell = others.some(([, its]) => its.toolset === 'sandboxedShell')
    const toolset = access === 'sandbox' ? 'sandboxedShell' : isBesideShell ? 'sandboxedFiles' : 'plainFiles'
    for (const [other, its] of access === 'sandbox' ? others : []) {
      if (its.toolset === 'plainFiles') this.#confine(other, directory, 'sandboxedFiles')
    }
    const current = this.#confinements.get(agent)
    // Tools that could not be made earlier are tried again.
    const isInForce =
      current?.toolset === toolset &&
      (await current.tools.then(
        () => true,
        () => false,
      ))
    if (isInForce) return
    try {
      await this.#confine(agent, directory, toolset).tools
    } catch (error) {
      if (!(error instanceof SandboxUnavailable)) throw error
      const message = `this node cannot enforce sandbox access. Its operator must ${error.message}`
      throw new AgentError({ code: 'SANDBOX_UNAVAILABLE', message }, { cause: error })
    }
  }

  /** The sandbox in which the agent's tools run, if they run in one. */
  async sandboxOf(agent: Agent): Promise<Sandbox | undefined> {
    return (await this.#confinements.get(agent)?.tools)?.sandbox
  }

  #isOffered(): boolean {
    const { hub, auth } = this.#options
    return [hub, ...auth.clients, ...(auth.jwt?.grants ?? [])].some(({ access }) => access === 'sandbox')
  }

  #toolsetsAt(path: string): Toolset[] {
    const around = [...this.#confinements.values()].filter(({ directory }) => contains(directory, path))
    return around.map(({ toolset }) => toolset)
  }

  /** Replaces the agent's confinement. The new allow-list is applied synchronously, so no tool can run in between. */
  #confine(agent: Agent, directory: string, toolset: Toolset): Confinement {
    const lifted = this.#lift(agent)
    const allowList = applyAllowList(agent, directory, toolset)
    const tools = lifted.then(() =>
      toolset === 'plainFiles' ? undefined : this.#openTools(agent, directory, toolset === 'sandboxedShell'),
    )
    // `admit` reports a failure. Without a task, the agent merely lacks the tools.
    tools.catch(() => {})
    const confinement = { toolset, directory, allowList, tools }
    this.#confinements.set(agent, confinement)
    confined.set(agent, confinement)
    return confinement
  }

  async #openTools(agent: Agent, directory: string, hasShell: boolean): Promise<SandboxedTools> {
    const { sandbox: settings, agent: policies } = this.#options
    await using opened = new AsyncDisposableStack()
    const isWritable = policies.sandboxMode !== 'read-only'
    const bytesLeft: SandboxRequest['bytesLeft'] = async (options) =>
      quotaOf(agent)?.bytesLeft(options) ?? Infinity
    const sandbox = opened.use(await this.#sandboxes.open({ directory, isWritable, bytesLeft }))
    const plugin = agent.ctx.plugin(
      sandboxTools(agent, { sandbox, settings, hasShell, spill: () => this.#spills.of(agent) }),
    )
    opened.defer(() => plugin.dispose())
    await plugin
    return Object.assign(opened.move(), { sandbox })
  }

  /** Removes the agent's confinement, and ends its jobs. It never rejects. */
  async #lift(agent: Agent): Promise<void> {
    const confinement = this.#confinements.get(agent)
    if (!confinement) return
    this.#confinements.delete(agent)
    confined.delete(agent)
    for (const remove of confinement.allowList) remove()
    // A job that is stopped this way sends no notice, which would wake the agent.
    for (const job of jobsOf(this.#ctx, agent)) if (job.ownerSession) killJob(this.#ctx, agent, job)
    const tools = await confinement.tools.catch(() => undefined)
    await Promise.resolve(tools?.[Symbol.asyncDispose]()).catch((error: unknown) => {
      this.#options.log.warn('a sandbox was not cleaned up', { error: describeError(error) })
    })
  }

  /** An agent that the UI keeps live outlasts the plugin, and must not go on with its turn unconfined. */
  #abandon(agent: Agent): Promise<void> {
    if (agent.status !== 'idle') agent.cancel({ kind: 'disposed' })
    return this.#lift(agent)
  }

  #report(error: unknown): void {
    this.#options.log.error('callers with sandbox access are refused', { error: describeError(error) })
  }
}

/** The runtime's `Agent`, on one live dsh session. */
import type { Context } from '@deepseek-ai/cordis'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import type { Caller } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import type { Agent, OpenRequest, Prompt, TurnListener, TurnResult } from '../runtime/ports/agents.ts'
import { settingsToRun } from './agent-settings.ts'
import type { Confinements } from './confine/confinements.ts'
import { equip } from './equip.ts'
import { planContinuation, type Plan } from './continuation/plan.ts'
import { LiveHistory } from './sessions/history.ts'
import { instruct } from './system-prompt.ts'
import type { AgentSettings, HostOptions } from './options.ts'
import { outcomeOfError } from './outcome.ts'
import { userMessage } from './parts.ts'
import { Run } from './run.ts'
import { assignRun, isAttended } from './current-task.ts'
import { withdrawStalePrompts, type HeldAgent } from './sessions/acquire.ts'
import { SessionWeight } from './sessions/weight.ts'
import { StructuredAnswer } from './structured-answer.ts'
import { keepAnswerTool } from './tools/answer.ts'
import type { Workspaces } from './workspaces.ts'
import { eventsOf } from './compat/events.ts'
import { setTaskPolicies } from './task-policies.ts'

export interface HostServices {
  readonly ctx: Context
  readonly options: HostOptions
  readonly workspaces: Workspaces
  readonly confinements: Confinements
  readonly closing: AbortSignal
}

export class LiveAgent implements Agent {
  readonly #host: HostServices
  readonly #held: HeldAgent
  readonly #request: OpenRequest
  /** The directory in which dsh's tools work. For an imported session, it can differ from the binding's. */
  readonly #cwd: string
  readonly #history: LiveHistory
  readonly #weight: SessionWeight
  readonly #disposers: (() => unknown)[] = []
  /** A copy of the settings from the start of the latest turn. */
  #settings: AgentSettings
  /** Whether the agent was disposed, by the node or by dsh. */
  #isGone = false
  #running: { readonly run: Run; readonly done: Promise<void> } | undefined

  /** Prepares a dsh agent for the conversation's tasks. If that fails, the agent is disposed. */
  static async adopt(
    host: HostServices,
    held: HeldAgent,
    request: OpenRequest,
    settings: AgentSettings,
  ): Promise<LiveAgent> {
    const agent = new LiveAgent(host, held, request, settings)
    try {
      await agent.#prepare()
      return agent
    } catch (error) {
      await agent.dispose()
      throw error
    }
  }

  private constructor(host: HostServices, held: HeldAgent, request: OpenRequest, settings: AgentSettings) {
    this.#settings = { ...settings }
    this.#host = host
    this.#held = held
    this.#request = request
    this.#cwd = held.agent.session.header.cwd ?? process.cwd()
    this.#history = new LiveHistory(host.ctx, held.agent.session, request.historyLength ?? 0)
    this.#weight = new SessionWeight(held.agent)
    this.#disposers.push(this.#weight.stop)
  }

  get sessionBytes(): number {
    return this.#weight.bytes
  }

  async run(prompt: Prompt, listener: TurnListener): Promise<TurnResult> {
    if (this.#isGone) return { kind: 'interrupted', answer: '' }
    const { agent } = this.#held
    const run = new Run({
      ctx: this.#host.ctx,
      agent,
      prompt,
      listener,
      log: this.#host.options.log,
      flush: () => this.#saveSession(prompt),
      isAttended: () => isAttended(agent),
    })
    assignRun(agent, run)
    this.#running = { run, done: this.#perform(run) }
    await this.#running.done
    this.#running = undefined
    // However a turn ends while dsh goes down, it is the shutdown that ended it.
    if (this.#host.closing.aborted) run.end({ kind: 'interrupted' })
    return run.result
  }

  stop(): void {
    this.#running?.run.end({ kind: 'stopped' })
  }

  flush(): Promise<number> {
    return this.#history.flush()
  }

  async dispose(): Promise<void> {
    this.#isGone = true
    this.#running?.run.end({ kind: 'interrupted' })
    await this.#running?.done
    await this.#held.dispose()
    await Promise.all(this.#disposers.splice(0).map((dispose) => dispose()))
    const remnant = await this.#history.setAsideRemnant()
    if (remnant)
      this.#host.options.log.warn("a session's log lost its beginning, and was set aside", { remnant })
  }

  async #prepare(): Promise<void> {
    const { ctx, workspaces } = this.#host
    const { agent, isBorrowed } = this.#held
    const { caller, title, historyLength } = this.#request
    this.#disposers.push(agent.ctx.effect(() => () => this.#onDisposedByDsh()))
    await this.#enforceAccess(caller)
    this.#disposers.push(
      ...equip(agent, this.#cwd),
      instruct(agent, () => this.#settings.instructions),
    )
    if (isBorrowed) {
      // The UI may have loaded this session from another file than the one that is there now.
      await this.#history.verify()
      withdrawStalePrompts(agent)
    }
    setTaskPolicies(agent, caller, this.#settings)
    // Without a title, dsh would spend a model call on making one up.
    if (historyLength === null) ctx.get('sessionTitle')?.rename(agent.session, title)
    await this.#history.flush()
    await workspaces.attach(this.#cwd, agent.id, caller)
  }

  async #perform(run: Run): Promise<void> {
    const { log } = this.#host.options
    try {
      const opening = await this.#open(run.prompt)
      const { agent } = this.#held
      using structured = run.prompt.output && new StructuredAnswer(agent, run, run.prompt.output)
      using _answerTool = structured ? undefined : keepAnswerTool(agent)
      if ('role' in opening) await run.send(structured?.instruct(opening) ?? opening)
      else await run.continue(opening)
      await structured?.settle()
    } catch (error) {
      log.warn('a turn could not run', { taskId: run.prompt.taskId, error: describeError(error) })
      run.end(outcomeOfError(error))
    }
  }

  /** Prepares the turn, and resolves to what it begins with. The caller's message, which may be large, lives only in here. */
  async #open(prompt: Prompt): Promise<UserMessage | Plan> {
    const message = prompt.takeMessage()
    await this.#enforceAccess(prompt.caller)
    this.#weight.assertRoomFor(prompt.caller)
    await this.#history.check()
    this.#takeSettings(prompt.caller)
    const { agent } = this.#held
    const plan =
      prompt.continuation && planContinuation(eventsOf(agent.session), prompt, message, this.#settings.resume)
    return plan ?? userMessage(this.#host.ctx, agent, this.#cwd, prompt, message)
  }

  /** A turn keeps the settings that it began with, even if its named agent is removed from them meanwhile. */
  #takeSettings(caller: Caller): void {
    this.#settings = { ...settingsToRun(this.#host.options, caller.agent) }
    setTaskPolicies(this.#held.agent, caller, this.#settings)
  }

  async #saveSession({ caller }: Prompt): Promise<number> {
    this.#weight.assertRoomFor(caller)
    return await this.#history.flush()
  }

  /** Confines the agent to the caller's access. Each task needs this, since access can change within a conversation. */
  #enforceAccess(caller: Caller): Promise<void> {
    this.#host.workspaces.assertAllowed(this.#cwd, caller)
    return this.#host.confinements.admit(this.#held.agent, this.#cwd, caller)
  }

  #onDisposedByDsh(): void {
    if (this.#isGone) return
    this.#isGone = true
    if (this.#running) this.#running.run.end({ kind: 'interrupted' })
    else this.#request.onLost()
  }
}

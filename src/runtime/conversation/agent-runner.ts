import type { Issued } from '../../../machines/conversation/awaited.ts'
import type { EffectOf } from '../../../machines/conversation/effects.ts'
import type { Report } from '../../../machines/conversation/events.ts'
import type { OpenTask } from '../../../machines/conversation.ts'
import { AGENT_UNAVAILABLE } from '../../../machines/failures.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import { principalOf } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import { AgentError, type Agent, type TurnResult } from '../ports/agents.ts'
import type { Services } from '../services.ts'
import { readPrompt } from './prompt.ts'
import { storeFile } from './stored-files.ts'
import { TokenMeter } from './token-meter.ts'
import { Turn } from './turn.ts'

/** What the runners of a conversation's effects may ask of its actor. */
export interface Reporter {
  readonly key: ConversationKey
  /** The `seq` of the conversation's latest `workStarted` fact. */
  readonly workSeq: number
  /** `effectId` names the effect that the report is an outcome of. `onHandled` is called once its facts are stored. */
  report(report: Report, effectId?: number, onHandled?: () => void): void
  /** An effect has failed half way. The conversation is unloaded, and its next load begins that effect again. */
  fail(error: unknown): void
}

/** Holds a conversation's agent and its running turn, and performs the effects on them. No method throws. */
export class AgentRunner {
  readonly #services: Services
  readonly #actor: Reporter
  readonly #isSlotWanted: () => boolean
  #opening: Promise<Agent> | undefined
  #agent: Agent | undefined
  /** The id of the effect that opened the agent. Token reports quote it, so that they also count between turns. */
  #openId = 0
  #turn: Turn | undefined
  /** The latest task's token count. All of the task's turns share it, because a subagent can outlast a question. */
  #meter: TokenMeter | undefined

  constructor(services: Services, actor: Reporter, isSlotWanted: () => boolean) {
    this.#services = services
    this.#actor = actor
    this.#isSlotWanted = isSlotWanted
  }

  get turn(): Turn | undefined {
    return this.#turn
  }

  get sessionBytes(): number {
    return this.#agent?.sessionBytes ?? 0
  }

  async open({ id, task, binding, historyLength }: Issued<EffectOf<'openAgent'>>): Promise<void> {
    const { heldSessions, ownership } = this.#services
    try {
      const opening = (this.#opening = heldSessions.open(this.#actor.key, {
        binding,
        caller: task.caller,
        title: sessionTitleOf(task),
        historyLength,
        wasInterrupted: task.interruptions > 0 || task.backgroundTool !== undefined,
        onLost: () => this.#actor.report({ type: 'agentLost' }, id),
        lease: ownership.leaseOf(this.#actor.key),
      }))
      const agent = await opening
      if (this.#opening !== opening) return await this.#dispose(agent)
      this.#agent = agent
      this.#openId = id
      this.#meter = undefined
      this.#actor.report({ type: 'agentOpened' }, id)
    } catch (error) {
      this.#warn('could not open the agent', error)
      const { failure, isTemporary } = error instanceof AgentError ? error : new AgentError(AGENT_UNAVAILABLE)
      this.#actor.report({ type: 'agentUnavailable', failure, isTemporary }, id)
    }
  }

  /** Stops waiting for an agent that is being opened. If the agent still arrives, it is disposed. */
  abandon(): void {
    // The agent may have arrived while this decision was being stored. The machine will then ignore `agentOpened`.
    const agent = this.#agent
    this.#opening = this.#agent = undefined
    void this.#dispose(agent)
  }

  async run({ id, task }: Issued<EffectOf<'runTurn'>>): Promise<void> {
    const { clock, secrets, feed } = this.#services
    if (this.#meter?.taskId !== task.id) this.#meter = this.#meterFor(task)
    const turn = new Turn({
      clock,
      secrets: secrets.for(task.caller),
      report: (report) => new Promise((resolve) => this.#actor.report(report, id, resolve)),
      isSlotWanted: this.#isSlotWanted,
      isDraining: () => this.#services.drainGrace.hasBegun,
      isDrainOverdue: () => this.#services.drainGrace.isOver,
      store: (file) => storeFile(this.#services, task, file),
      pace: (bytes) => this.#services.pacing.pace(principalOf(task.caller), bytes),
      meter: this.#meter,
      announce: (progress) =>
        feed.announce({ taskId: task.id, caller: task.caller, afterSeq: this.#actor.workSeq, progress }),
    })
    this.#turn = turn
    const result = await this.#prompt(task, turn).catch((error: unknown): TurnResult => {
      // The journal could not be read, so the agent has been given nothing.
      this.#warn('could not run the turn', error)
      return { kind: 'interrupted', answer: '' }
    })
    this.#actor.report({ type: 'turnEnded', end: turn.end(result) }, id)
  }

  stop(): void {
    this.#turn?.close()
    try {
      this.#agent?.stop()
    } catch (error) {
      this.#warn('could not stop the turn', error)
    }
  }

  async flush(effectId: number): Promise<void> {
    // The turn is over, and would keep its whole answer in memory for as long as the agent idles.
    this.#turn = undefined
    try {
      if (!this.#agent) throw new Error('there is no agent')
      this.#actor.report({ type: 'flushed', length: await this.#agent.flush() }, effectId)
    } catch (error) {
      this.#warn('could not flush the session', error)
      const isTemporary = error instanceof AgentError && error.isTemporary
      this.#actor.report({ type: 'flushFailed', isTemporary }, effectId)
    }
  }

  async dispose(effectId: number): Promise<void> {
    const agent = this.#agent
    this.#turn?.close()
    this.#opening = this.#agent = this.#turn = undefined
    await this.#dispose(agent)
    this.#actor.report({ type: 'agentDisposed' }, effectId)
  }

  #meterFor(task: OpenTask): TokenMeter {
    const openId = this.#openId
    return new TokenMeter(this.#services, task, (usage) => {
      const report: Report = { type: 'usageSpent', taskId: task.id, caller: task.caller, usage }
      return new Promise((resolve) => this.#actor.report(report, openId, resolve))
    })
  }

  async #prompt(task: OpenTask, turn: Turn): Promise<TurnResult> {
    const prompt = await readPrompt(this.#services, task)
    if (turn.isOver || !this.#agent) return { kind: 'stopped', answer: '' }
    return this.#agent.run(prompt, turn)
  }

  async #dispose(agent: Agent | undefined): Promise<void> {
    try {
      if (agent) await this.#services.heldSessions.dispose(agent)
    } catch (error) {
      this.#warn('could not dispose the agent', error)
    }
  }

  #warn(message: string, error: unknown): void {
    this.#services.log.warn(message, { conversation: this.#actor.key, error: describeError(error) })
  }
}

/** A conversation id up to this length is taken for a name that its caller chose. */
const MAX_NAME_LENGTH = 20

/** Such as `a2a:ci · pr-42 · Review this`. dsh's sidebar shows only the start, so the caller comes first. */
function sessionTitleOf({ caller, contextId, title }: OpenTask): string {
  const who = caller.agent ? `${principalOf(caller)} → ${caller.agent}` : principalOf(caller)
  // A generated id is long and starts like its neighbours', so the prompt goes ahead of it.
  const rest =
    contextId.length > MAX_NAME_LENGTH
      ? [title.trim().replace(/(?<=^.{30}).+/su, '…'), contextId]
      : [contextId, title.trim()]
  return [who, ...rest].filter(Boolean).join(' · ')
}

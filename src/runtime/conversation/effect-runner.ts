import type { Effect, Timer } from '../../../machines/conversation/effects.ts'
import type { Report } from '../../../machines/conversation/events.ts'
import type { OpenTask } from '../../../machines/conversation.ts'
import { AGENT_UNAVAILABLE } from '../../../machines/failures.ts'
import type { MessageReceived } from '../../../machines/facts.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import { principalOf } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import { AgentError, type Agent, type TurnResult } from '../ports/agents.ts'
import type { Services } from '../services.ts'
import type { SlotRequest } from '../admission/slots.ts'
import { withReferencedResults } from './references.ts'
import { Turn } from './turn.ts'

export interface Reporter {
  readonly key: ConversationKey
  /** The `seq` of the latest `workStarted`. */
  readonly workSeq: number
  /** `isWanted` is asked when the event's turn comes: by then its cause may have been withdrawn. */
  report(event: Report, isWanted?: () => boolean): void
}

type EffectOf<Type> = Extract<Effect, { type: Type }>

/** Performs one conversation's effects and reports their outcomes. It holds resources, and decides nothing. */
export class EffectRunner {
  readonly #services: Services
  readonly #actor: Reporter
  readonly #timers: Partial<Record<Timer, () => void>> = {}
  #slot: SlotRequest | undefined
  #nextMessage: MessageReceived | undefined
  #agent: Agent | undefined
  #turn: Turn | undefined

  constructor(services: Services, actor: Reporter) {
    this.#services = services
    this.#actor = actor
  }

  /** Never throws: a failure is an outcome like any other. */
  run(effect: Effect): void {
    switch (effect.type) {
      case 'setTimer':
        return this.#setTimer(effect)
      case 'clearTimer':
        return this.#clearTimer(effect.timer)
      case 'requestSlot':
        return this.#requestSlot(effect)
      case 'releaseSlot':
        return this.#releaseSlot()
      case 'openAgent':
        return void this.#openAgent(effect)
      case 'runTurn':
        return void this.#runTurn(effect.task)
      case 'decideApproval':
        return this.#turn?.decideApproval(effect.granted)
      case 'continueTurn':
        return this.#turn?.continue()
      case 'stopTurn':
        return this.#stopTurn()
      case 'flushSession':
        return void this.#flush()
      case 'disposeAgent':
        return void this.#dispose()
      case 'refuse':
        return
    }
  }

  /** Saves reading the current task's message back. Only a task with a slot keeps it, which bounds the memory. */
  offer(received: MessageReceived): void {
    if (this.#slot && this.#services.slots.isGranted(this.#slot)) this.#nextMessage = received
  }

  #setTimer({ timer, ms, timeout }: EffectOf<'setTimer'>): void {
    this.#clearTimer(timer)
    const cancel = this.#services.clock.after(ms, () =>
      this.#actor.report({ type: timeout }, () => this.#timers[timer] === cancel),
    )
    this.#timers[timer] = cancel
  }

  #clearTimer(timer: Timer): void {
    this.#timers[timer]?.()
    this.#timers[timer] = undefined
  }

  #requestSlot({ task, hasRun }: EffectOf<'requestSlot'>): void {
    const slot: SlotRequest = {
      principal: principalOf(task.caller),
      hasRun,
      grant: () => this.#actor.report({ type: 'slotGranted' }, () => this.#slot === slot),
    }
    this.#slot = slot
    this.#services.slots.request(slot)
  }

  #releaseSlot(): void {
    if (this.#slot) this.#services.slots.release(this.#slot)
    this.#slot = this.#nextMessage = undefined
  }

  async #openAgent({
    task: { caller, title },
    binding,
    historyLength,
  }: EffectOf<'openAgent'>): Promise<void> {
    let agent: Agent | undefined
    const onLost = () => this.#actor.report({ type: 'agentLost' }, () => this.#agent === agent)
    try {
      this.#agent = agent = await this.#services.agents.open({
        binding,
        caller,
        title,
        historyLength,
        onLost,
        lease: this.#services.ownership.leaseOf(this.#actor.key),
      })
      this.#actor.report({ type: 'agentOpened' })
    } catch (error) {
      this.#warn('could not open the agent', error)
      const failure = error instanceof AgentError ? error.failure : AGENT_UNAVAILABLE
      this.#actor.report({ type: 'agentUnavailable', failure })
    }
  }

  async #runTurn(task: OpenTask): Promise<void> {
    const { clock, secrets, feed } = this.#services
    const isWanted = () => this.#turn === turn
    const turn: Turn = new Turn({
      clock,
      secrets: secrets.for(task.caller),
      report: (event, onHeard) =>
        this.#actor.report(event, () => {
          onHeard?.()
          return isWanted()
        }),
      announce: (progress) =>
        feed.announce({ taskId: task.id, caller: task.caller, afterSeq: this.#actor.workSeq, progress }),
    })
    this.#turn = turn
    const result = await this.#prompt(task, turn).catch((error: unknown): TurnResult => {
      this.#warn('could not run the turn', error)
      return { kind: 'failed', failure: AGENT_UNAVAILABLE, answer: '' }
    })
    this.#actor.report({ type: 'turnEnded', end: turn.end(result) }, isWanted)
  }

  async #prompt({ id: taskId, caller, request }: OpenTask, turn: Turn): Promise<TurnResult> {
    const { tasks } = this.#services.journal()
    const sent = this.#nextMessage?.message ?? (await tasks.lastMessage(taskId))
    const message = sent.referenceTaskIds ? await withReferencedResults(sent, caller, tasks) : sent
    const answers = request?.kind === 'question' ? request : undefined
    const artifacts = answers && (await tasks.get(taskId))?.artifacts
    if (turn.isOver || !this.#agent) return { kind: 'stopped', answer: '' }
    return this.#agent.run({ taskId, caller, message, answers, artifacts }, turn)
  }

  #stopTurn(): void {
    this.#turn?.close()
    try {
      this.#agent?.stop()
    } catch (error) {
      this.#warn('could not stop the turn', error)
    }
  }

  async #flush(): Promise<void> {
    const agent = this.#agent
    const isWanted = () => this.#agent === agent
    // The turn is over, and would keep its whole answer in memory for as long as the agent idles.
    this.#turn = undefined
    try {
      if (!agent) throw new Error('there is no agent')
      this.#actor.report({ type: 'flushed', length: await agent.flush() }, isWanted)
    } catch (error) {
      this.#warn('could not flush the session', error)
      this.#actor.report({ type: 'flushFailed' }, isWanted)
    }
  }

  async #dispose(): Promise<void> {
    const agent = this.#agent
    this.#turn?.close()
    this.#agent = this.#turn = undefined
    try {
      await agent?.dispose()
    } catch (error) {
      this.#warn('could not dispose the agent', error)
    }
    this.#actor.report({ type: 'agentDisposed' })
  }

  #warn(message: string, error: unknown): void {
    this.#services.log.warn(message, { conversation: this.#actor.key, error: describeError(error) })
  }
}

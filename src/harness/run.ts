/**
 * One prompt's work on an agent that it shares with people in the UI and with background jobs.
 * A turn is the task's if it takes up the prompt or the result of one of the task's subagents.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent, UserMessage } from '@deepseek-ai/dsh-session'
import { nanoid } from 'nanoid'
import { withUniqueIds } from '../../machines/input.ts'
import type { TurnOutcome } from '../../machines/turn.ts'
import type { Question } from '../../machines/vocabulary.ts'
import type { Prompt, TurnListener, TurnResult } from '../runtime/ports/agents.ts'
import { ActivityReporter } from './activity.ts'
import { Checkpoints } from './continuation/checkpoints.ts'
import type { Plan } from './continuation/plan.ts'
import type { Replay } from './continuation/replay.ts'
import { Delegation, type Initiator } from './delegation.ts'
import { outcomeOf, outcomeOfError, UNRECORDED_END } from './outcome.ts'
import { Transcript } from './transcript.ts'
import { onJobsChanged } from './compat/jobs.ts'

export class Run {
  readonly prompt: Prompt
  readonly listener: TurnListener
  readonly transcript: Transcript
  readonly checkpoints: Checkpoints
  replay: Replay | undefined
  /** The answer that has passed the check of `prompt.output`. */
  json: string | undefined
  readonly #ctx: Context
  readonly #agent: Agent
  readonly #delegation: Delegation
  readonly #activity: ActivityReporter
  readonly #questions: Question[] = []
  /** The id of the prompt, or of the notice that is sent in its place. */
  #messageId: string | undefined
  /** From when the prompt is sent until the run has settled. */
  #isUnderWay = false
  /** Whether the turn that is open now is the task's. */
  #inTurn = false
  /** Set by the first thing that goes wrong. From then on the run only winds down. */
  #cutShort: TurnOutcome | undefined
  #completed = false
  #wake = () => {}

  constructor(
    ctx: Context,
    agent: Agent,
    prompt: Prompt,
    listener: TurnListener,
    flush: () => Promise<number>,
  ) {
    this.prompt = prompt
    this.listener = listener
    this.transcript = new Transcript(listener, { streamsText: !prompt.output })
    this.#ctx = ctx
    this.#agent = agent
    this.#delegation = new Delegation(ctx, agent)
    this.#activity = new ActivityReporter(ctx, agent, prompt.caller, listener)
    this.checkpoints = new Checkpoints({
      listener,
      flush: () =>
        flush().catch((error: unknown): undefined => {
          this.end(outcomeOfError(error))
        }),
      // A message of the task's that is still queued is a subagent's result.
      backgroundTool: () =>
        this.#delegation.backgroundTool ?? (this.#queued().length > 0 ? 'subagent' : undefined),
      storedBackgroundTool: prompt.continuation?.backgroundTool,
    })
  }

  /** Whether this is the conversation's own agent, in a turn of this run. */
  isInTurnOf(agent: Agent | undefined): boolean {
    return agent === this.#agent && this.#inTurn
  }

  /** Whether the conversation's agent, or a subagent that this run started, works for it now. */
  occupies(agent: Agent): boolean {
    return agent === this.#agent ? this.#inTurn : this.#isUnderWay
  }

  /** The run was cut off, but its task may go on in another. Already true when its tools are told to stop. */
  get wasInterrupted(): boolean {
    return this.#cutShort?.kind === 'interrupted'
  }

  /** Parks the task on these questions once the run has settled. */
  ask(questions: readonly Question[]): void {
    this.#questions.push(...questions)
  }

  end(outcome: TurnOutcome): void {
    if (!this.#cutShort || outcome.kind === 'interrupted') this.#cutShort = outcome
    if (this.#inTurn) this.#agent.cancel({ kind: 'user' }, { keepInbox: true })
    this.#wake()
  }

  /** As `send`, for a prompt that the session holds already. */
  async continue(plan: Plan): Promise<void> {
    this.transcript.answer = plan.answer
    this.ask(plan.questions)
    if ('outcome' in plan) return this.#endTurn(plan.outcome)
    this.replay = plan.replay
    await this.send(plan.notice)
  }

  /** Sends the message, and resolves when all that follows from it has settled. */
  async send(message: UserMessage): Promise<void> {
    if (this.#cutShort) return
    this.#messageId = message.id
    this.#isUnderWay = true
    const subscriptions = this.#subscribe()
    this.#activity.reportJobs()
    try {
      this.#agent.followup(message)
      await this.#until(() => this.#cutShort !== undefined || this.#isSettled())
      if (!this.#cutShort) return
      if (this.#delegation.isBusy) await this.#delegation.halt()
      await this.#until(() => this.wasInterrupted || this.#isSettled())
    } finally {
      this.#inTurn = false
      this.#isUnderWay = false
      for (const unsubscribe of subscriptions) unsubscribe?.()
    }
  }

  get result(): TurnResult {
    const outcome = this.#outcome()
    if (!this.prompt.output) return { ...outcome, answer: this.transcript.answer }
    return outcome.kind === 'completed' && this.json
      ? { ...outcome, answer: this.json, isJson: true }
      : { ...outcome, answer: '' }
  }

  #outcome(): TurnOutcome {
    if (this.#cutShort) return this.#cutShort
    // Someone took the prompt off the queue in the UI.
    if (!this.#completed) return { kind: 'stopped' }
    if (this.#questions.length === 0) return { kind: 'completed' }
    return {
      kind: 'asked',
      request: { kind: 'question', id: nanoid(), questions: withUniqueIds(this.#questions) },
    }
  }

  #subscribe() {
    const { ctx } = this.#agent
    return [
      ctx.on('session/event', (_session, event) => this.#record(event)),
      ctx.on(
        'tools/pre-execute',
        async ({ agent, parent, callId }, next) => {
          // An approved call is not held back again, so that its yes is never stored apart from it.
          if (this.isInTurnOf(agent) && !parent && !this.replay?.isGranted(callId))
            await this.checkpoints.beforeToolCall(callId)
          return next()
        },
        { prepend: true },
      ),
      ctx.on('tools/execute', async ({ agent }, next) => {
        const result = await next()
        if (this.isInTurnOf(agent)) await this.checkpoints.afterToolCall()
        return result
      }),
      ctx.on('agent/inbox/inserted', ({ message }) => this.#keepApart(message)),
      ctx.on('agent/inbox/claimed', ({ message, turn }) => this.#claim(message, turn)),
      ctx.on('agent/inbox/discarded', () => this.#wake()),
      ctx.on('agent/status', ({ status }) => {
        this.listener.progress({ type: 'agent/status', status })
        if (status === 'idle' && this.#inTurn) this.#endTurn(UNRECORDED_END)
        this.#wake()
      }),
      ctx.on('subagent/start', ({ id }) => {
        if (this.#inTurn) this.#delegation.started(id)
      }),
      ctx.on('subagent/end', ({ id }) => {
        this.#delegation.ended(id)
        this.#wake()
      }),
      onJobsChanged(this.#ctx, () => {
        this.#activity.reportJobs()
        this.#wake()
      }),
    ]
  }

  #claim(message: UserMessage, turn: number): void {
    if (this.#inTurn || this.#initiatorOf(message) !== 'task') return
    this.#inTurn = true
    this.listener.progress({ type: 'turn/start', turn })
    // A subagent that was halted still reports its end, which must not set the model going.
    if (this.#cutShort) this.end(this.#cutShort)
  }

  #record(event: SessionEvent): void {
    if (!this.#inTurn) return
    this.transcript.record(event)
    this.#activity.record(event)
    this.checkpoints.record(event)
    if (event.type === 'turn/end') this.#endTurn(outcomeOf(event.data.reason))
  }

  #endTurn(outcome: TurnOutcome): void {
    this.#inTurn = false
    if (outcome.kind === 'completed') this.#completed = true
    else this.end(outcome)
    this.#wake()
  }

  /** dsh would slip this message into the open turn. If that turn is another party's, it gets its own. */
  #keepApart(message: UserMessage): void {
    const { inbox, status } = this.#agent
    if (status === 'idle' || !inbox.nextStep.includes(message)) return
    if (this.#initiatorOf(message) !== (this.#inTurn ? 'other' : 'task')) return
    inbox.remove(message.id)
    inbox.append('next-turn', message)
  }

  #initiatorOf(message: UserMessage): Initiator {
    return message.id === this.#messageId ? 'task' : this.#delegation.initiatorOf(message)
  }

  #queued(): UserMessage[] {
    const { nextStep, nextTurn } = this.#agent.inbox
    return [...nextStep, ...nextTurn].filter((message) => this.#initiatorOf(message) === 'task')
  }

  #isSettled(): boolean {
    return !this.#inTurn && !this.#delegation.isBusy && this.#queued().length === 0
  }

  async #until(isDone: () => boolean): Promise<void> {
    for (this.#tendQueue(); !isDone(); this.#tendQueue()) {
      await new Promise<void>((resolve) => (this.#wake = resolve))
    }
  }

  /**
   * Withdraws the task's queued messages once it is cut short. Otherwise it sends them again if the agent
   * is idle: after a turn that fails or is cancelled, dsh leaves its queue lying.
   */
  #tendQueue(): void {
    for (const message of this.#queued()) {
      if (!this.#cutShort && this.#agent.status !== 'idle') return
      this.#agent.inbox.remove(message.id)
      if (!this.#cutShort) this.#agent.followup(message)
    }
  }
}

/** Connects the run machine to a dsh agent: tells it what the agent does, and does what it decides. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent, UserMessage } from '@deepseek-ai/dsh-session'
import { nanoid } from 'nanoid'
import { createActor, waitFor, type Actor } from 'xstate'
import { withUniqueIds } from '../../machines/input.ts'
import { runMachine } from '../../machines/run.ts'
import type { TurnOutcome } from '../../machines/turn.ts'
import type { Question } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { Prompt, TurnListener, TurnResult } from '../runtime/ports/agents.ts'
import { ActivityReporter } from './activity.ts'
import { listenTo } from './agent-events.ts'
import { onJobsChanged } from './compat/jobs.ts'
import { Checkpoints } from './continuation/checkpoints.ts'
import type { Plan } from './continuation/plan.ts'
import type { Replay } from './continuation/replay.ts'
import { Delegation } from './delegation.ts'
import { outcomeOf, outcomeOfError, UNRECORDED_END } from './outcome.ts'
import { TaskInbox } from './task-inbox.ts'
import { Transcript } from './transcript.ts'

export interface RunOptions {
  readonly ctx: Context
  readonly agent: Agent
  readonly prompt: Prompt
  readonly listener: TurnListener
  readonly log: Log
  /** Resolves to the session's length once it is on disk. */
  readonly flush: () => Promise<number>
  /** Whether a person in the chat began the agent's open turn. */
  readonly isAttended: () => boolean
}

export class Run {
  readonly prompt: Prompt
  readonly listener: TurnListener
  readonly transcript: Transcript
  readonly checkpoints: Checkpoints
  /** The calls that a continued turn makes before its model is asked. */
  replay: Replay | undefined
  /** The answer that has passed the check of `prompt.output`. */
  json: string | undefined
  /** Resolves once the task has a slot again, after it gave its own up behind a person's turn. */
  slotRegained: Promise<void> | undefined
  readonly #options: RunOptions
  readonly #actor: Actor<typeof runMachine>
  readonly #delegation: Delegation
  readonly #inbox: TaskInbox
  readonly #activity: ActivityReporter
  readonly #questions: Question[] = []

  constructor(options: RunOptions) {
    const { ctx, agent, prompt, listener, flush } = options
    this.#options = options
    this.prompt = prompt
    this.listener = listener
    this.transcript = new Transcript(listener, { streamsText: !prompt.output })
    this.#delegation = new Delegation(ctx, agent)
    this.#inbox = new TaskInbox(agent, this.#delegation)
    this.#activity = new ActivityReporter(ctx, agent, prompt.caller, listener)
    this.checkpoints = new Checkpoints({
      listener,
      flush: () =>
        flush().catch((error: unknown): undefined => {
          this.end(outcomeOfError(error))
        }),
      // During a turn, a message of the task's that is still queued can only be a subagent's result.
      backgroundTool: () =>
        this.#delegation.backgroundTool ?? (this.#inbox.queued.length > 0 ? 'subagent' : undefined),
      storedBackgroundTool: prompt.continuation?.backgroundTool,
    })
    this.#actor = this.#startMachine()
  }

  /** Whether this is the conversation's own agent, in a turn of this run. */
  isInTurnOf(agent: Agent | undefined): boolean {
    return agent === this.#options.agent && this.#isInTurn
  }

  /** Whether the conversation's agent, or a subagent that this run started, works for it now. */
  occupies(agent: Agent): boolean {
    return agent === this.#options.agent ? this.#isInTurn : this.#underWay !== undefined
  }

  /** The run was cut off, but its task may go on in another. This is true before its tools are told to stop. */
  get wasInterrupted(): boolean {
    return this.#actor.getSnapshot().context.outcome.kind === 'interrupted'
  }

  get result(): TurnResult {
    const outcome = this.#outcome
    if (!this.prompt.output) return { ...outcome, answer: this.transcript.answer }
    return outcome.kind === 'completed' && this.json
      ? { ...outcome, answer: this.json, isJson: true }
      : { ...outcome, answer: '' }
  }

  /** Parks the task on these questions once the run has settled. */
  ask(questions: readonly Question[]): void {
    this.#questions.push(...questions)
  }

  end(outcome: TurnOutcome): void {
    this.#actor.send({ type: 'outcomeReached', outcome })
  }

  /** Goes on with a prompt that the session holds already, and resolves as `send` does. */
  async continue(plan: Plan): Promise<void> {
    this.transcript.answer = plan.answer
    this.ask(plan.questions)
    if ('outcome' in plan) return this.end(plan.outcome)
    this.replay = plan.replay
    await this.send(plan.notice)
  }

  /** Sends the message unless the run was cut short, and resolves when all that follows from it has settled. */
  async send(message: UserMessage): Promise<void> {
    this.#actor.send({ type: 'messageSent' })
    if (!this.#underWay) return
    const subscriptions = this.#follow()
    try {
      this.#activity.reportJobs()
      this.#inbox.send(message)
      await waitFor(this.#actor, () => !this.#underWay)
    } finally {
      for (const unsubscribe of subscriptions) unsubscribe?.()
    }
  }

  /** Resolves once none of the task's subagents is running, or the open turn is over. */
  async waitForSubagents(): Promise<void> {
    await waitFor(this.#actor, () => !this.#delegation.isBusy || this.#underWay?.turn !== 'open')
  }

  get #underWay() {
    const { value } = this.#actor.getSnapshot()
    return typeof value === 'string' ? undefined : value.underWay
  }

  get #isInTurn(): boolean {
    const turn = this.#underWay?.turn
    return turn === 'open' || turn === 'canceling'
  }

  get #outcome(): TurnOutcome {
    const { outcome } = this.#actor.getSnapshot().context
    if (outcome.kind !== 'completed' || this.#questions.length === 0) return outcome
    const questions = withUniqueIds(this.#questions)
    return { kind: 'asked', request: { kind: 'question', id: nanoid(), questions } }
  }

  #startMachine(): Actor<typeof runMachine> {
    const { agent, listener } = this.#options
    const actor = createActor(runMachine)
    let endChatWait = () => {}
    actor.on('releaseSlot', () => {
      const chatEnded = new Promise<void>((resolve) => (endChatWait = resolve))
      this.slotRegained = listener.waitForChat(chatEnded, this.checkpoints.isQuiet())
    })
    actor.on('reclaimSlot', () => endChatWait())
    actor.on('haltSubagents', () => void this.#haltSubagents())
    actor.on('cancelTurn', () => agent.cancel({ kind: 'user' }, { keepInbox: true }))
    actor.on('inspect', () => this.#inspectSoon())
    return actor.start()
  }

  async #haltSubagents(): Promise<void> {
    await this.#delegation.halt().catch((error: unknown) => this.#abandon(error))
    this.#actor.send({ type: 'subagentsHalted' })
  }

  /** Listens to what the agent does. */
  #follow() {
    const { ctx } = this.#options.agent
    return [
      listenTo(this.#options.agent, {
        'session/event': (event) => this.#record(event),
        'agent/inbox/inserted': ({ message }) => this.#inbox.keepApart(message, this.#isInTurn),
        'agent/inbox/claimed': ({ message, turn }) => {
          if (this.#isInTurn || this.#inbox.initiatorOf(message) !== 'task') return
          this.listener.progress({ type: 'turn/start', turn })
          this.#actor.send({ type: 'turnBegan' })
        },
        'agent/inbox/discarded': () => this.#inspectSoon(),
        'agent/status': ({ status }) => {
          this.listener.progress({ type: 'agent/status', status })
          if (status === 'idle' && this.#isInTurn) this.#endTurn(UNRECORDED_END)
          this.#inspectSoon()
        },
      }),
      ctx.on('subagent/start', ({ id }) => {
        if (this.#isInTurn) this.#delegation.started(id)
      }),
      ctx.on('subagent/end', ({ id }) => {
        this.#delegation.ended(id)
        this.#inspectSoon()
      }),
      onJobsChanged(this.#options.ctx, () => {
        this.#activity.reportJobs()
        this.#inspectSoon()
      }),
    ]
  }

  #record(event: SessionEvent): void {
    if (!this.#isInTurn) {
      // Whether another party's turn is a person's shows only in that turn's first message.
      if (event.type === 'user/message') this.#inspectSoon()
      return
    }
    this.transcript.record(event)
    this.#activity.record(event)
    this.checkpoints.record(event)
    if (event.type === 'turn/end') this.#endTurn(outcomeOf(event.data.reason))
  }

  #endTurn(outcome: TurnOutcome): void {
    this.#actor.send({ type: 'turnEnded' })
    this.end(outcome)
  }

  /** The inspection waits a microtask, because dsh may be in the middle of the change that it has just announced. */
  #inspectSoon(): void {
    Promise.resolve()
      .then(() => this.#inspect())
      .catch((error: unknown) => this.#abandon(error))
  }

  /** Resends or withdraws the task's queued messages, and tells the machine what work is left. */
  #inspect(): void {
    const work = this.#underWay?.work
    if (!work) return
    if (work === 'wanted') this.#inbox.resendIfStalled()
    else this.#inbox.withdraw()
    const hasQueued = this.#inbox.queued.length > 0
    const { isBusy } = this.#delegation
    const isBehindChat = hasQueued && !isBusy && this.#options.isAttended()
    this.#actor.send({ type: 'inspected', hasWorkLeft: hasQueued || isBusy, isBehindChat })
  }

  /** Ends the run without waiting for the agent, which can no longer be steered. */
  #abandon(error: unknown): void {
    const fields = { taskId: this.prompt.taskId, error: describeError(error) }
    this.#options.log.warn('a turn could not be brought to its end', fields)
    this.end(outcomeOfError(error))
    this.#actor.send({ type: 'agentFailed' })
  }
}

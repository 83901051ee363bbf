import pLimit, { type LimitFunction } from 'p-limit'
import type { Activity } from '../../../machines/activity.ts'
import type { Output, Report, TurnEnd } from '../../../machines/conversation/events.ts'
import type { ApprovalDecision, TurnOutcome } from '../../../machines/turn.ts'
import type { ApprovalRequest, Artifact, BlobRef, Usage } from '../../../machines/vocabulary.ts'
import type { Clock } from '../../common/clock.ts'
import { AnswerWriter } from './answer-writer.ts'
import { PaceDebt } from './pace-debt.ts'
import type { ApprovalOptions, FileCopy, Progress, TurnListener, TurnResult } from '../ports/agents.ts'
import type { TokenMeter } from './token-meter.ts'
import type { Secrets } from '../../common/secrets.ts'

export interface TurnOptions {
  readonly clock: Clock
  readonly secrets: Secrets
  /** Resolves once the machine has dealt with the report, and its facts are stored. */
  report(report: Report): Promise<void>
  isSlotWanted(): boolean
  isDraining(): boolean
  isDrainOverdue(): boolean
  store(file: FileCopy): Promise<BlobRef>
  pace(bytes: number): Promise<void>
  readonly meter: TokenMeter
  announce(progress: Progress): void
}

const REFUSED: ApprovalDecision = { granted: false }

/** Turns what a running agent does into events, and holds the agent back until the machine lets it go on. */
export class Turn implements TurnListener {
  readonly #options: TurnOptions
  readonly #answer: AnswerWriter
  /** For each wait that the agent is in, by the wait's id, the function that lets the agent go on. */
  readonly #waits = new Map<number, () => void>()
  #lastWaitId = 0
  /** A task has one open request, so approvals are asked for one at a time. Most turns ask for none. */
  #approvalQueue: LimitFunction | undefined
  #givingWay: Promise<void> | undefined
  readonly #debt: PaceDebt
  #decision = REFUSED
  #isOver = false

  constructor(options: TurnOptions) {
    this.#options = options
    this.#debt = new PaceDebt(options.clock)
    this.#answer = new AnswerWriter(options.clock, options.secrets, (text) => void this.#output(text))
  }

  get isOver(): boolean {
    return this.#isOver
  }

  text(delta: string): void {
    if (!this.#isOver) this.#answer.append(delta)
  }

  restartText(): void {
    this.#answer.restart()
  }

  progress(progress: Progress): void {
    if (!this.#isOver) this.#options.announce(this.#options.secrets.maskAll(progress))
  }

  activity(activity: Activity): void {
    if (this.#isOver) return
    this.#answer.flush()
    void this.#output(this.#options.secrets.maskAll(activity))
  }

  publish(artifact: Artifact): Promise<void> {
    const { secrets } = this.#options
    const parts = artifact.parts.map((part) => secrets.maskFile(part))
    return this.#output({ type: 'artifactPublished', artifact: secrets.maskAll({ ...artifact, parts }) })
  }

  store(file: FileCopy): Promise<BlobRef> {
    return this.#options.store(file)
  }

  checkBudget(): Promise<TurnOutcome | undefined> {
    return this.#options.meter.check()
  }

  spend(usage: Usage): void {
    this.#options.meter.spend(usage)
  }

  finishStep(historyLength: number): void {
    void this.#report({ type: 'stepFinished', historyLength })
  }

  background(toolName: string | undefined): Promise<void> {
    return this.#output({ type: 'backgroundChanged', toolName: toolName ?? null })
  }

  isDrainOverdue(): boolean {
    return this.#options.isDrainOverdue()
  }

  checkpoint(callSeq?: number): Promise<void> {
    const hold = () => {
      const isSlotWanted = this.#options.isSlotWanted()
      return this.#wait((waitId) => ({ type: 'checkpoint', callSeq, waitId, isSlotWanted }))
    }
    return callSeq === undefined ? this.#holdUntilPaid(hold) : hold()
  }

  giveWay(): Promise<void> {
    return this.#holdUntilPaid(() => this.#yieldSlot())
  }

  charge(bytes: number): void {
    this.#debt.add(this.#options.pace(bytes))
  }

  async keepPace(): Promise<void> {
    // Inside a step the turn cannot give up its slot, so it hurries on to the checkpoint at which it can.
    while (this.#mustWait && !this.#options.isSlotWanted()) await this.#debt.nap()
  }

  approve(request: ApprovalRequest, options: ApprovalOptions = {}): Promise<ApprovalDecision> {
    this.#approvalQueue ??= pLimit(1)
    return this.#approvalQueue(() => this.#askApproval(request, options))
  }

  async withoutSlot<Result>(wait: () => Promise<Result>, isQuiet: boolean): Promise<Result> {
    void this.#report({ type: 'peerCalled', isQuiet })
    try {
      return await wait()
    } finally {
      await this.#wait((waitId) => ({ type: 'peerAnswered', waitId }))
    }
  }

  async waitForChat(chatEnded: Promise<void>, isQuiet: boolean): Promise<void> {
    void this.#report({ type: 'chatWaitBegan', isQuiet })
    await chatEnded
    await this.#wait((waitId) => ({ type: 'chatWaitEnded', waitId }))
  }

  decideApproval(decision: ApprovalDecision): void {
    this.#decision = decision
  }

  /** Ends the agent's waits up to `lastWaitId`. The machine has not seen a later wait yet, so that one goes on. */
  continue(lastWaitId: number): void {
    for (const [waitId, resume] of this.#waits) {
      if (waitId > lastWaitId) return
      this.#waits.delete(waitId)
      resume()
    }
  }

  /** From here on the agent's output is dropped, its waits end, and its approvals are refused. */
  close(): void {
    this.#isOver = true
    this.#answer.stop()
    this.continue(this.#lastWaitId)
  }

  end({ answer, isJson, ...outcome }: TurnResult): TurnEnd {
    this.close()
    const closingText = { ...this.#answer.close(answer), ...(isJson && { isJson }) }
    return { outcome: this.#options.secrets.maskAll(outcome), closingText }
  }

  get #mustWait(): boolean {
    return !this.#debt.isPaid && !this.#isOver && !this.#options.isDraining()
  }

  /** The turn keeps offering to hold while it waits, so that it delays no caller who is owed its slot. */
  async #holdUntilPaid(hold: () => Promise<void>): Promise<void> {
    await hold()
    while (this.#mustWait) {
      await this.#debt.nap()
      await hold()
    }
  }

  /** Gives up the slot if another caller is owed it. Subagents may call this side by side, and then share one wait. */
  async #yieldSlot(): Promise<void> {
    if (!this.#givingWay && this.#options.isSlotWanted()) {
      const wait = this.#wait((waitId) => ({ type: 'slotWanted', waitId }))
      this.#givingWay = wait.finally(() => (this.#givingWay = undefined))
    }
    await this.#givingWay
  }

  async #askApproval(
    request: ApprovalRequest,
    { signal, callSeq }: ApprovalOptions,
  ): Promise<ApprovalDecision> {
    if (signal?.aborted) return REFUSED
    const withdraw = () => void this.#report({ type: 'approvalWithdrawn' })
    signal?.addEventListener('abort', withdraw)
    this.#decision = REFUSED
    this.#answer.flush()
    const masked = this.#options.secrets.maskAll(request)
    await this.#wait((waitId) => ({ type: 'approvalRequested', request: masked, callSeq, waitId }))
    signal?.removeEventListener('abort', withdraw)
    return this.#isOver || signal?.aborted ? REFUSED : this.#decision
  }

  /** Reports that the agent waits, and resolves once the machine lets the turn go on. */
  #wait(reportOf: (waitId: number) => Report): Promise<void> {
    if (this.#isOver) return Promise.resolve()
    return new Promise((resume) => {
      this.#waits.set(++this.#lastWaitId, resume)
      void this.#report(reportOf(this.#lastWaitId))
    })
  }

  #output(output: Output): Promise<void> {
    return this.#report({ type: 'output', output })
  }

  #report(report: Report): Promise<void> {
    return this.#isOver ? Promise.resolve() : this.#options.report(report)
  }
}

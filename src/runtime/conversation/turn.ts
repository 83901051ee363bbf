import type { Output, Report, TurnEnd } from '../../../machines/conversation/events.ts'
import type { ApprovalRequest, Artifact } from '../../../machines/vocabulary.ts'
import type { Clock } from '../../common/clock.ts'
import { AnswerWriter } from './answer-writer.ts'
import type { Progress, TurnListener, TurnResult } from '../ports/agents.ts'
import type { Secrets } from '../../common/secrets.ts'

export interface TurnOptions {
  readonly clock: Clock
  readonly secrets: Secrets
  report(report: Report): void
  announce(progress: Progress): void
}

/** Turns what a running agent does into events, and holds the agent back until the machine lets it go on. */
export class Turn implements TurnListener {
  readonly #options: TurnOptions
  readonly #answer: AnswerWriter
  /** Lets the agent go on from each wait, by the wait's id. */
  readonly #waits = new Map<number, () => void>()
  #lastWaitId = 0
  #approvals: Promise<unknown> = Promise.resolve()
  #granted = false
  #isOver = false

  constructor(options: TurnOptions) {
    this.#options = options
    this.#answer = new AnswerWriter(options.clock, options.secrets, (text) => this.#output(text))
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
    if (this.#isOver) return
    const masked = this.#options.secrets.maskAll(progress)
    this.#options.announce(masked)
    if (masked.type !== 'tool/call') return
    this.#answer.flush()
    this.#output({ type: 'toolCalled', name: masked.name })
  }

  publish(artifact: Artifact): void {
    const { secrets } = this.#options
    const parts = artifact.parts.map((part) => secrets.maskFile(part))
    this.#output({ type: 'artifactPublished', artifact: secrets.maskAll({ ...artifact, parts }) })
  }

  approve(request: ApprovalRequest, signal?: AbortSignal): Promise<boolean> {
    const decision = this.#approvals.then(() => this.#askApproval(request, signal))
    this.#approvals = decision
    return decision
  }

  async withoutSlot<Result>(wait: () => Promise<Result>): Promise<Result> {
    if (!this.#isOver) this.#options.report({ type: 'peerCalled' })
    try {
      return await wait()
    } finally {
      await this.#wait((waitId) => ({ type: 'peerAnswered', waitId }))
    }
  }

  decideApproval(granted: boolean): void {
    this.#granted = granted
  }

  /** Ends the waits that the machine had heard of. A later one is still in its mailbox. */
  continue(lastWaitId: number): void {
    for (const [waitId, resume] of this.#waits) {
      if (waitId > lastWaitId) return
      this.#waits.delete(waitId)
      resume()
    }
  }

  /** From here on the agent is not heard, and whatever it waits for is refused. */
  close(): void {
    this.#isOver = true
    this.#answer.stop()
    this.continue(this.#lastWaitId)
  }

  end({ answer, ...outcome }: TurnResult): TurnEnd {
    this.close()
    return { outcome: this.#options.secrets.maskAll(outcome), closingText: this.#answer.close(answer) }
  }

  async #askApproval(request: ApprovalRequest, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return false
    const withdraw = () => this.#isOver || this.#options.report({ type: 'approvalWithdrawn' })
    signal?.addEventListener('abort', withdraw)
    this.#granted = false
    this.#answer.flush()
    const masked = this.#options.secrets.maskAll(request)
    await this.#wait((waitId) => ({ type: 'approvalRequested', request: masked, waitId }))
    signal?.removeEventListener('abort', withdraw)
    return this.#granted && !this.#isOver && !signal?.aborted
  }

  /** Makes the report, and resolves once the machine has heard it and lets the turn go on. */
  #wait(reportOf: (waitId: number) => Report): Promise<void> {
    if (this.#isOver) return Promise.resolve()
    return new Promise((resume) => {
      this.#waits.set(++this.#lastWaitId, resume)
      this.#options.report(reportOf(this.#lastWaitId))
    })
  }

  #output(output: Output): void {
    if (!this.#isOver) this.#options.report({ type: 'output', output })
  }
}

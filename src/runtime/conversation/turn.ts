import type { Output, Report, TurnEnd } from '../../../machines/conversation/events.ts'
import type { ApprovalRequest, Artifact } from '../../../machines/vocabulary.ts'
import type { Clock } from '../../common/clock.ts'
import { AnswerWriter } from './answer-writer.ts'
import type { Progress, TurnListener, TurnResult } from '../ports/agents.ts'
import type { Secrets } from '../../common/secrets.ts'

export interface TurnSurroundings {
  readonly clock: Clock
  readonly secrets: Secrets
  /** `onHeard` is called when the event's turn comes. */
  report(event: Report, onHeard?: () => void): void
  announce(progress: Progress): void
}

/** Turns what a running agent does into events, and holds the agent back until the machine lets it go on. */
export class Turn implements TurnListener {
  readonly #outside: TurnSurroundings
  readonly #answer: AnswerWriter
  readonly #pauses = new Set<{ isHeard: boolean; readonly resume: () => void }>()
  #approvals: Promise<unknown> = Promise.resolve()
  #granted = false
  #peerCalls = 0
  #isOver = false

  constructor(outside: TurnSurroundings) {
    this.#outside = outside
    this.#answer = new AnswerWriter(outside.clock, outside.secrets, (text) => this.#output(text))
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
    const masked = this.#outside.secrets.maskAll(progress)
    this.#outside.announce(masked)
    if (masked.type !== 'tool/call') return
    this.#answer.flush()
    this.#output({ type: 'toolCalled', name: masked.name })
  }

  publish(artifact: Artifact): void {
    const { secrets } = this.#outside
    const parts = artifact.parts.map((part) => secrets.maskFile(part))
    this.#output({ type: 'artifactPublished', artifact: secrets.maskAll({ ...artifact, parts }) })
  }

  approve(request: ApprovalRequest, signal?: AbortSignal): Promise<boolean> {
    const decision = this.#approvals.then(() => this.#askApproval(request, signal))
    this.#approvals = decision
    return decision
  }

  async withoutSlot<Result>(wait: () => Promise<Result>): Promise<Result> {
    if (this.#peerCalls++ === 0 && !this.#isOver) this.#outside.report({ type: 'peerCalled' })
    try {
      return await wait()
    } finally {
      if (--this.#peerCalls === 0) await this.#pause({ type: 'peerAnswered' })
    }
  }

  decideApproval(granted: boolean): void {
    this.#granted = granted
  }

  /** A pause that the machine has yet to hear of is not one that it meant to end. */
  continue(): void {
    for (const pause of this.#pauses) {
      if (!pause.isHeard && !this.#isOver) continue
      this.#pauses.delete(pause)
      pause.resume()
    }
  }

  /** From here on the agent is not heard, and whatever it waits for is refused. */
  close(): void {
    this.#isOver = true
    this.#answer.stop()
    this.continue()
  }

  end({ answer, ...outcome }: TurnResult): TurnEnd {
    this.close()
    return { outcome: this.#outside.secrets.maskAll(outcome), closingText: this.#answer.close(answer) }
  }

  async #askApproval(request: ApprovalRequest, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return false
    const withdraw = () => this.#isOver || this.#outside.report({ type: 'approvalWithdrawn' })
    signal?.addEventListener('abort', withdraw)
    this.#granted = false
    this.#answer.flush()
    await this.#pause({ type: 'approvalRequested', request: this.#outside.secrets.maskAll(request) })
    signal?.removeEventListener('abort', withdraw)
    return this.#granted && !this.#isOver && !signal?.aborted
  }

  /** Reports the event, and resolves at the first `continueTurn` after the machine has heard it. */
  #pause(event: Report): Promise<void> {
    if (this.#isOver) return Promise.resolve()
    return new Promise((resume) => {
      const pause = { isHeard: false, resume }
      this.#pauses.add(pause)
      this.#outside.report(event, () => (pause.isHeard = true))
    })
  }

  #output(output: Output): void {
    if (!this.#isOver) this.#outside.report({ type: 'output', output })
  }
}

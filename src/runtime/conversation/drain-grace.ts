import type { OpenTask } from '../../../machines/conversation.ts'
import type { Clock } from '../../common/clock.ts'

/** A task that a drain is still waiting for. */
export interface DrainBlocker {
  readonly taskId: string
  readonly waitsFor: string
}

/**
 * The first half of `drainTimeoutMs`, in which background commands may finish. A command such as a dev server never
 * does, so after that a turn pauses beside its commands. The second half is left for it to reach its next step.
 */
export class DrainGrace {
  readonly #clock: Clock
  readonly #settings: { readonly drainTimeoutMs: number }
  #cancelTimer: (() => void) | undefined
  #isOver = false

  constructor(clock: Clock, settings: { readonly drainTimeoutMs: number }) {
    this.#clock = clock
    this.#settings = settings
  }

  get hasBegun(): boolean {
    return this.#cancelTimer !== undefined
  }

  get isOver(): boolean {
    return this.#isOver
  }

  start(onOver: () => void): void {
    this.reset()
    this.#cancelTimer = this.#clock.after(this.#settings.drainTimeoutMs / 2, () => {
      this.#isOver = true
      onOver()
    })
  }

  reset(): void {
    this.#cancelTimer?.()
    this.#cancelTimer = undefined
    this.#isOver = false
  }
}

export function blockerOf({ id, backgroundTool }: OpenTask): DrainBlocker {
  if (backgroundTool === 'subagent') return { taskId: id, waitsFor: 'a subagent' }
  const beside = backgroundTool ? `, beside ${backgroundTool} in the background` : ''
  return { taskId: id, waitsFor: `a tool call or a model call${beside}` }
}

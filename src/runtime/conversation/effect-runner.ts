import type { Issued } from '../../../machines/conversation/awaited.ts'
import type { EffectOf } from '../../../machines/conversation/effects.ts'
import type { Report, Timeout } from '../../../machines/conversation/events.ts'
import type { Timer } from '../../../machines/conversation/resources.ts'
import type { SlotRequest } from '../admission/slots.ts'
import type { Services } from '../services.ts'
import { AgentRunner, type Reporter } from './agent-runner.ts'

/** Performs one conversation's effects and reports their outcomes. It holds resources, and decides nothing. */
export class EffectRunner {
  readonly #services: Services
  readonly #actor: Reporter
  readonly #agent: AgentRunner
  readonly #cancelTimer: Partial<Record<Timer, () => void>> = {}
  #slot: SlotRequest | undefined
  #setsTimers = true

  constructor(services: Services, actor: Reporter) {
    this.#services = services
    this.#actor = actor
    this.#agent = new AgentRunner(services, actor, () => !!this.#slot && services.slots.isWanted(this.#slot))
  }

  get sessionBytes(): number {
    return this.#agent.sessionBytes
  }

  /** Performs one effect. It never throws: a failure is reported to the actor like any other outcome. */
  run(effect: Issued): void {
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
        return void this.#agent.open(effect)
      case 'runTurn':
        return void this.#agent.run(effect)
      case 'decideApproval':
        return this.#agent.turn?.decideApproval(effect.decision)
      case 'continueTurn':
        return this.#agent.turn?.continue(effect.lastWaitId)
      case 'stopTurn':
        return this.#agent.stop()
      case 'flushSession':
        return void this.#agent.flush(effect.id)
      case 'disposeAgent':
        return void this.#agent.dispose(effect.id)
      case 'abandonAgent':
        return this.#agent.abandon()
      case 'removeContent':
        return void this.#removeContent(effect)
      case 'refuse':
        return
    }
  }

  /** Cancels the timers and sets no new ones, since a timer would otherwise outlive the plugin. */
  stopTimers(): void {
    this.#setsTimers = false
    for (const cancel of Object.values(this.#cancelTimer)) cancel?.()
  }

  #removeContent({ version }: EffectOf<'removeContent'>): Promise<void> {
    return this.#services.removals.remove(this.#actor.key, version).then(
      () => this.#actor.report({ type: 'contentRemoved' }),
      (error: unknown) => this.#actor.fail(error),
    )
  }

  #setTimer({ id, timer, ms, timeout }: Issued<EffectOf<'setTimer'>>): void {
    this.#clearTimer(timer)
    if (!this.#setsTimers) return
    this.#cancelTimer[timer] = this.#services.clock.after(ms, () =>
      this.#actor.report(this.#reportOf(timeout), id),
    )
  }

  #reportOf(type: Timeout): Report {
    if (type !== 'queueTimedOut') return { type }
    return { type, wasOwedSlot: !!this.#slot && this.#services.slots.wasOwed(this.#slot) }
  }

  #clearTimer(timer: Timer): void {
    this.#cancelTimer[timer]?.()
    this.#cancelTimer[timer] = undefined
  }

  #requestSlot({ id, task, hasRun }: Issued<EffectOf<'requestSlot'>>): void {
    this.#slot = {
      taskId: task.id,
      caller: task.caller,
      hasRun,
      grant: () => this.#actor.report({ type: 'slotGranted' }, id),
    }
    this.#services.slots.request(this.#slot)
  }

  #releaseSlot(): void {
    if (this.#slot) this.#services.slots.release(this.#slot)
    this.#slot = undefined
  }
}

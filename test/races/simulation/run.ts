import { checkersFor, type Checker } from '../checkers/index.ts'
import type { Move } from './events.ts'
import { describe } from './transcript.ts'
import { World, type Setup } from './world.ts'

/** A suffix to a move's name. It means that the next move follows in the same turn of the event loop. */
export const AT_ONCE = ' &'

const MAX_MOVES_TO_SETTLE = 1000
/** A timer that is due within this time is a retry. Every timeout is longer. */
const RETRY_MS = 5000

/** One simulated run: it makes moves in a world, and runs every checker after each. */
export class Run {
  readonly world: World
  readonly made: { name: string; firstEvent: number }[] = []
  protected readonly checkers: Checker[]
  #checked = 0

  static readonly start = (setup: Setup) => {
    const world = new World(setup)
    return new Run(world, checkersFor(world)).begin()
  }

  constructor(world: World, checkers: Checker[]) {
    this.world = world
    this.checkers = checkers
  }

  async begin() {
    this.world.begin()
    await this.check()
    return this
  }

  async make(move: Move, { atOnce = false } = {}) {
    this.made.push({ name: move.name + (atOnce ? AT_ONCE : ''), firstEvent: this.world.events.length })
    await move.make()
    if (!atOnce) await this.check()
  }

  /** Makes the move with this name, if it is possible now. Not async, since one more tick would change the schedule. */
  makeNamed(line: string) {
    const atOnce = line.endsWith(AT_ONCE)
    const name = atOnce ? line.slice(0, -AT_ONCE.length) : line
    const move = this.world.moves().find((possible) => possible.name === name)
    return move && this.make(move, { atOnce })
  }

  /** Stops all faults. Every task must then end without a timeout firing, and the node must free all that it holds. */
  async settle() {
    const { operations, time } = this.world
    await this.check()
    this.made.push({ name: '(faults stop)', firstEvent: this.world.events.length })
    operations.slow.clear()
    await this.makeAll(
      ({ name }) =>
        /^(finish |start$|cancel the drain|hub accepts all)| (completes|hears from its peer|gets past the chat)$/.test(
          name,
        ),
      ({ name }) => name === 'wait' && time.untilNextTimer <= RETRY_MS,
      ({ name, weight }) => /^(say yes|reply) to/.test(name) && weight > 1,
    )
    for (const checker of this.checkers) await checker.whenSettled?.()
    const idleAt = time.elapsed + this.world.settings.idleTtlMs
    await this.makeAll(({ name }) => name === 'wait' && time.elapsed + time.untilNextTimer <= idleAt)
    for (const checker of this.checkers) checker.whenIdle?.()
    await this.makeNamed('unload')
    for (const checker of this.checkers) checker.whenStopped?.()
  }

  /** Each move, and what was seen after it. */
  transcript() {
    const { events } = this.world
    return this.made
      .map(({ name, firstEvent }, index) => {
        const seen = events.slice(firstEvent, this.made[index + 1]?.firstEvent).map(describe)
        return [`> ${name}`, ...seen.filter(Boolean).map((line) => `    ${line}`)].join('\n')
      })
      .join('\n')
  }

  /** Makes matching moves until none is left. A move that matches an earlier test goes first. */
  protected async makeAll(...tests: ((move: Move) => boolean)[]) {
    for (let count = 0; count < MAX_MOVES_TO_SETTLE; count++) {
      const moves = this.world.moves()
      const move = tests.map((test) => moves.find(test)).find(Boolean)
      if (!move) return
      await this.make(move)
    }
    throw new Error('the node never comes to rest')
  }

  protected async check() {
    await this.world.quiet()
    const { events } = this.world
    for (; this.#checked < events.length; this.#checked++) {
      for (const checker of this.checkers) checker.on?.(events[this.#checked]!)
    }
    for (const checker of this.checkers) if (checker.whenQuiet) await checker.whenQuiet()
  }
}

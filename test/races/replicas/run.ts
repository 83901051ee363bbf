import type { Move } from '../simulation/events.ts'
import { Run } from '../simulation/run.ts'
import type { Setup } from '../simulation/world.ts'
import { checkersFor } from './checkers.ts'
import { Cluster, LEASE_MS } from './cluster.ts'

/**
 * A cluster is settled after this long without an event. That outlasts a takeover and its poll, and any request's wait.
 */
const CALM_MS = LEASE_MS + 7000
const MAX_CALMS = 20

const isHelpful = ({ name, weight }: Move) =>
  /^(finish |mend |cancel the drain|start$)| (completes|hears from its peer|gets past the chat)$/.test(
    name,
  ) ||
  (name.startsWith('say yes') && weight > 1)

export function startCluster(setup: Setup) {
  const world = new Cluster(setup)
  return new ClusterRun(world, checkersFor(world)).begin()
}

class ClusterRun extends Run {
  /**
   * Replicas always have timers, so they count as settled once time passes and nothing changes. Lost notices
   * stay lost.
   */
  override async settle() {
    const { operations, time, events } = this.world
    await this.check()
    this.made.push({ name: '(faults stop)', firstEvent: events.length })
    operations.slow.clear()
    const deadline = time.elapsed + MAX_CALMS * CALM_MS
    const lastNewsAt = () => events.findLast(({ type }) => type !== 'timePassed')!.at
    const calmFrom = time.elapsed
    do {
      await this.makeAll((move) => isHelpful(move) && !this.#wouldBeRefused(move))
      await this.makeNamed('wait')
    } while (time.elapsed < Math.min(Math.max(lastNewsAt(), calmFrom) + CALM_MS, deadline))

    for (const checker of this.checkers) await checker.whenSettled?.()
    await this.makeAll(({ name }) => name.startsWith('unload'))
    for (const checker of this.checkers) checker.whenStopped?.()
  }

  /** Two answers in a row mean that the first was refused, so the next one is left until time has passed. */
  #wouldBeRefused({ name }: Move) {
    return name.startsWith('say yes') && this.made.at(-1)!.name.startsWith('say yes')
  }
}

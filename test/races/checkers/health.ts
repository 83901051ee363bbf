/** A node whose store is broken says that it is unhealthy, and stays off the hub once a repair has failed. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'

export function health(world: World): Checker {
  const broken = new Set<string>()
  return {
    on(event) {
      if (event.type === 'storeBroke') broken.add(event.node)
      if (event.type === 'storeRepaired') broken.delete(event.node)
    },
    whenQuiet() {
      const { name, phase, runtime } = world.node
      if (phase !== 'started') return
      const { state, problem } = runtime.status()
      must(state !== 'running' || !broken.has(name), 'a node with a broken store is not healthy')
      must((state === 'running') === (problem === undefined), 'a node that takes no work says why')
      const isRepairing = world.operations.waitingOf(name).length > 0
      must(state === 'running' || isRepairing || !world.hub.isLinked, 'a node that is down is off the hub')
    },
  }
}

/** Each model call's tokens are stored once, for its own task, however that task ends. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'

export function usage(world: World): Checker {
  /** The model calls whose tokens are not stored yet, by their token count, which is unique in a run. */
  const unstored = new Map<number, { task: string; handle: number }>()
  /** The calls in `unstored` that may stay so, because their agent is being disposed or their node has stopped. */
  const excused = new Set<number>()
  const gone = new Set<number>()

  return {
    on(event) {
      if (event.type === 'tokensSpent') unstored.set(event.tokens, event)
      if (event.type === 'disposing') gone.add(event.handle)
      for (const [tokens, { handle }] of unstored)
        if (gone.has(handle) || event.type === 'node') excused.add(tokens)
      if (event.type !== 'stored' || event.fact.type !== 'usageRecorded') return
      const tokens = event.fact.usage.outputTokens
      must(
        unstored.get(tokens)?.task === event.task,
        'stored tokens were spent for this task, and count once',
        event.task,
      )
      unstored.delete(tokens)
    },
    whenQuiet() {
      if (world.node.phase !== 'started' || world.operations.waitingOf(world.node.name).length > 0) return
      for (const [tokens, { task }] of unstored)
        must(excused.has(tokens), 'tokens are stored as they are spent', task)
    },
  }
}

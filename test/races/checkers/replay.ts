/**
 * A conversation that is loaded from the journal equals the one in memory, and stored tasks match the reference model.
 */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

export function replay(world: World, model: Model): Checker {
  const changed = new Set<string>()
  const { truth, taskIds } = world.store

  async function compare() {
    for (const key of changed) {
      const live = world.node.runtime.snapshot(key)
      if (!live || live.value.task === 'suspended') continue
      const stored = await truth.conversations.load(key)
      // The journal is ahead of the machine until the reply to an append arrives.
      if (
        stored!.version > live.context.conversation.version &&
        world.operations.waitingOf(world.node.name)[0]
      )
        continue
      const [fromDisk, inMemory] = [JSON.stringify(stored), JSON.stringify(live.context.conversation)]
      must(
        fromDisk === inMemory,
        `replay equals the live state\n${fromDisk}\n${inMemory}`,
        world.store.nameOf(key),
      )
      changed.delete(key)
    }
  }

  return {
    on(event) {
      if (event.type === 'stored') changed.add(event.key)
    },
    whenQuiet: () => changed.size > 0 && world.node.phase === 'started' && compare(),
    async whenSettled() {
      for (const { name, ending, answer, isErased } of model.tasks.values()) {
        if (isErased) continue
        const task = await truth.tasks.get(taskIds.get(name)!)
        must(
          task?.answer === answer && task.state === (ending ?? task.state),
          'it reads back as it ended',
          name,
        )
      }
    },
  }
}

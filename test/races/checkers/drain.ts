/** Once a node has drained, stopping it is harmless: none of its turns may act, and none begins or goes on. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'

export function drain(world: World): Checker {
  const drained = new Set<string>()
  /** The tasks whose turn is free to run tools, each with the node that runs it. */
  const acting = new Map<string, string>()
  const stopped = new Set<number>()
  const paused = new Set<string | undefined>()
  const ended = new Set<string | undefined>()

  return {
    on(event) {
      if (event.type === 'drain' && event.change === 'finished') {
        drained.add(event.node)
        for (const [task, node] of acting) must(node !== event.node, 'no turn acts on a drained node', task)
      }
      if (event.type === 'drain' && event.change === 'cancelled') drained.delete(event.node)
      if (event.type === 'stopAsked' || event.type === 'disposing' || event.type === 'turnEnded')
        stopped.add(event.handle)
      // A paused turn in real dsh cannot ask for approval. A simulated one can, and is then no longer checked.
      if (event.type === 'approvalAsked' && (drained.has(event.node) || paused.has(event.task)))
        stopped.add(event.handle)
      if (event.type === 'stored' && event.fact.type === 'turnPaused') paused.add(event.task)
      if (event.type === 'stored' && event.fact.type === 'workStarted') paused.delete(event.task)
      if (event.type === 'prompted') {
        must(!drained.has(event.node), 'a drained node starts nothing', event.task)
        stopped.delete(event.handle)
        acting.set(event.task, event.node)
      }
      if ((event.type === 'checkpointPassed' || event.type === 'chatPassed') && !stopped.has(event.handle)) {
        must(!drained.has(event.node), 'no turn goes on in a drained node', event.task)
        acting.set(event.task, event.node)
      }
      // A turn can begin while its task's end is stored but not yet acknowledged. It is then stopped, and no fact follows.
      if (event.type === 'stored' && event.fact.type === 'taskEnded') ended.add(event.task)
      if (event.type === 'turnEnded' && ended.has(event.task)) acting.delete(event.task)
      // A fault has cut these turns off already, and a drain cannot make up for that.
      if (event.type === 'storeFailed' || event.type === 'disposing' || event.type === 'logged')
        acting.clear()
      if (
        event.type === 'stored' &&
        /turnPaused|turnInterrupted|inputRequested|taskEnded/.test(event.fact.type)
      )
        acting.delete(event.task!)
    },
    whenQuiet() {
      const { isDraining, phase } = world.node
      must(!isDraining || phase !== 'started' || !world.hub.isLinked, 'a draining node is off the hub')
    },
  }
}

/** Once faults stop, every task ends and the node frees every slot, agent and timer. It logs no unexpected error. */
import { SIMULATED } from '../simulation/operations.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

const EXPECTED_ERRORS = [
  SIMULATED,
  'the session is damaged',
  'the node is shutting down',
  'dsh has not finished',
]

const HUB_NEWS = /^(refused a push|the hub is not joined)/

export function settling(world: World, model: Model): Checker {
  return {
    on(event) {
      if (event.type !== 'logged' || event.error === undefined || HUB_NEWS.test(event.message)) return
      must(
        EXPECTED_ERRORS.some((error) => event.error!.includes(error)),
        `the runtime itself failed: ${event.error}`,
      )
    },
    whenSettled() {
      for (const { name, phase } of model.tasks.values()) must(phase === 'ended', 'every task ends', name)
      const { state, slotsInUse, openTasks } = world.node.runtime.status()
      must(state === 'running', 'the node takes work again')
      must(slotsInUse === 0, 'no slot leaks')
      must(openTasks === 0, "no ended task counts towards its caller's limit")
    },
    whenIdle() {
      const { liveAgents, loadedConversations } = world.node.runtime.status()
      must(liveAgents + loadedConversations === 0, 'an idle conversation leaves memory')
    },
    whenStopped() {
      must(world.node.phase === 'stopped', 'an idle node unloads at once')
    },
    whenQuiet() {
      for (const { name, phase } of world.nodes) {
        must(phase !== 'stopped' || world.time.timersOf(name) === 0, 'unloading leaves no timer', name)
      }
    },
  }
}

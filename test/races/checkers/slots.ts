/** The concurrency limit holds, judged by what the agents are doing, and no slot lies unused. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'

interface RunningTurn {
  node: string
  conversation: string
  task: string
  /**
   * How many approvals, peer calls, checkpoints, steps and chat turns the turn waits for. With any, it needs no slot.
   */
  waits: number
}

const GOES_ON = /approvalDecided|peerReturned|checkpointPassed|stepPassed|chatPassed/

export function slots(world: World): Checker {
  const limit = world.settings.maxConcurrentTasks
  const turns = new Map<number, RunningTurn>()
  const states = new Map<string, string>()

  return {
    on(event) {
      if (event.type === 'machine') states.set(event.conversation, event.task)
      if (event.type === 'node' && event.change === 'crashed') {
        for (const [handle, turn] of turns) if (turn.node === event.node) turns.delete(handle)
      }
      if (event.type === 'node' && event.change === 'started') states.clear()
      if (!('handle' in event)) return
      const turn = turns.get(event.handle)
      if (event.type === 'prompted') {
        const others = [...turns.values()].filter((other) => other.conversation === event.conversation)
        must(others.length === 0, 'a conversation runs one turn at a time', event.task)
        turns.set(event.handle, { ...event, waits: 0 })
      }
      if (turn && (!('task' in event) || event.task === turn.task)) {
        if (event.type === 'turnEnded' || event.type === 'disposing') turns.delete(event.handle)
        if (/approvalAsked|peerCalled|checkpointReached|stepReached|chatReached/.test(event.type))
          turn.waits++
        if (GOES_ON.test(event.type)) turn.waits--
        // A turn that is stopped while it has no slot needs none to wind down.
        if (event.type === 'stopAsked' && turn.waits > 0) turn.waits = Infinity
      }
      if (event.type !== 'prompted' && !GOES_ON.test(event.type)) return
      const acting = [...turns.values()].filter(({ node, waits }) => node === event.node && waits <= 0)
      must(
        acting.length <= limit,
        `at most ${limit} may act at once`,
        acting.map(({ task }) => task).join(' and '),
      )
    },

    whenQuiet() {
      const { node, operations } = world
      if (node.phase !== 'started' || operations.waitingOf(node.name).length > 0) return
      const count = (pattern: RegExp) => [...states.values()].filter((state) => pattern.test(state)).length
      const { slotsInUse } = node.runtime.status()
      must(
        slotsInUse <= count(/waitingForAgent|running|terminal/),
        'every slot in use has a task that needs it',
      )
      must(
        slotsInUse === limit || world.isAliceLimited || count(/waitingForSlot|reclaiming/) === 0,
        'no task waits beside a free slot',
      )
    },
  }
}

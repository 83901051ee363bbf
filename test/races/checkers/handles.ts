/** Each agent is disposed exactly once, is not used afterwards, and is the only one on its session. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import { DEADLINES_MS } from './endings.ts'

interface Handle {
  node: string
  conversation: string
  session: string
  state: 'opening' | 'opened' | 'disposing'
  /** The node stopped waiting for this agent, as it unloaded or at a reset. The agent must still be disposed. */
  isLeftBehind?: boolean
  /** When dsh should have opened or closed this agent. After that, a node may unload without waiting for it. */
  deadline: number
}

export function handles(world: World): Checker {
  const held = new Map<number, Handle>()
  let gaveUp = false

  return {
    on(event) {
      if (event.type === 'logged' && event.message.startsWith('stopping without waiting')) gaveUp = true
      if (event.type === 'node') {
        for (const [number, handle] of held) {
          if (handle.node !== event.node) continue
          if (event.change === 'crashed') held.delete(number)
          if (event.change !== 'stopped') continue
          must(
            gaveUp || handle.isLeftBehind || event.at >= handle.deadline,
            'unloading waits for every agent to be disposed',
            `agent ${number}`,
          )
          handle.isLeftBehind = true
        }
        if (event.change === 'started') gaveUp = false
      }
      if (event.type === 'stored' && event.fact.type === 'sessionBound') {
        for (const handle of held.values())
          if (handle.conversation === event.conversation) handle.isLeftBehind = true
      }
      if (!('handle' in event)) return
      const name = `agent ${event.handle}`
      const handle = held.get(event.handle)
      if (event.type === 'opening') {
        const rival = [...held.values()].some(
          ({ session, isLeftBehind }) => session === event.session && !isLeftBehind,
        )
        must(!rival, 'a session never has two agents', name)
        held.set(event.handle, {
          node: event.node,
          conversation: event.conversation,
          session: event.session,
          state: 'opening',
          deadline: event.at + DEADLINES_MS.opening,
        })
      }
      if (event.type === 'prompted') must(handle?.state === 'opened', 'a disposed agent is not used', name)
      if (event.type === 'disposing') must(handle?.state === 'opened', 'an agent is disposed once', name)
      if (event.type === 'opened' || event.type === 'disposing') handle!.state = event.type
      if (event.type === 'opened' && event.at < handle!.deadline) handle!.deadline = Infinity
      if (event.type === 'disposing')
        handle!.deadline = Math.min(handle!.deadline, event.at + DEADLINES_MS.disposing)
      if (event.type === 'openFailed' || event.type === 'disposed') held.delete(event.handle)
    },

    whenSettled() {
      must(held.size <= world.settings.maxLiveAgents, 'idle agents above the limit are released')
    },

    whenIdle() {
      must(held.size === 0, 'every agent is disposed in the end', `agent ${[...held.keys()].join()}`)
    },
  }
}

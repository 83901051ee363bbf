/**
 * Tells a current report from a stale one. A timer can fire, or a slot be granted, just as the machine
 * gives it up. So each effect gets an id, its reports quote that id, and the machine keeps the ids that it awaits.
 */
import type { Effect } from './effects.ts'
import type { Awaited, Resource } from './resources.ts'

export const NOTHING_AWAITED: Awaited = {
  lastId: 0,
  ids: { taskTimer: undefined, agentTimer: undefined, slot: undefined, agent: undefined, turn: undefined },
}

const TIMER_RESOURCES = { task: 'taskTimer', agent: 'agentTimer' } as const

export type Issued<Kind extends Effect = Effect> = Kind & { readonly id: number }

export function isAwaited({ ids }: Awaited, effectId: number): boolean {
  return Object.values(ids).includes(effectId)
}

/** Gives each effect its id, and notes which reports count from then on. */
export function issue(before: Awaited, effects: readonly Effect[]): [Awaited, Issued[]] {
  const ids = { ...before.ids }
  let id = before.lastId
  const issued = effects.map((effect) => {
    noteAwaited(ids, effect, ++id)
    return { id, ...effect }
  })
  return [{ lastId: id, ids }, issued]
}

function noteAwaited(ids: Partial<Record<Resource, number>>, effect: Effect, id: number): void {
  switch (effect.type) {
    case 'setTimer':
      ids[TIMER_RESOURCES[effect.timer]] = id
      return
    case 'clearTimer':
      ids[TIMER_RESOURCES[effect.timer]] = undefined
      return
    case 'requestSlot':
      ids.slot = id
      return
    case 'releaseSlot':
      ids.slot = undefined
      return
    case 'runTurn':
    case 'flushSession':
      ids.turn = id
      return
    case 'openAgent':
    case 'disposeAgent':
      ids.agent = id
      ids.turn = undefined
      return
    case 'abandonAgent':
      ids.agent = undefined
      return
    case 'refuse':
    case 'decideApproval':
    case 'continueTurn':
    case 'removeContent':
    case 'stopTurn':
      return
  }
}

/**
 * Tells a current report from a stale one. A timer can fire, or a slot be granted, just as the machine
 * gives it up. So each effect gets an id, its reports quote that id, and the machine keeps the ids that it awaits.
 */
import type { Effect } from './effects.ts'
import type { Awaited } from './resources.ts'

export const NOTHING_AWAITED: Awaited = { lastId: 0, ids: {} }

export type Issued<Kind extends Effect = Effect> = Kind & { readonly id: number }

export function isAwaited({ ids }: Awaited, effectId: number): boolean {
  return Object.values(ids).includes(effectId)
}

/** Gives each effect its id. */
export function issue(before: Awaited, effects: readonly Effect[]): [Awaited, Issued[]] {
  const ids = { ...before.ids }
  let id = before.lastId
  const issued = effects.map((effect) => {
    Object.assign(ids, awaitedAfter(effect, ++id))
    return { id, ...effect }
  })
  return [{ lastId: id, ids }, issued]
}

function awaitedAfter(effect: Effect, id: number): Awaited['ids'] | undefined {
  switch (effect.type) {
    case 'setTimer':
      return effect.timer === 'task' ? { taskTimer: id } : { agentTimer: id }
    case 'clearTimer':
      return effect.timer === 'task' ? { taskTimer: undefined } : { agentTimer: undefined }
    case 'requestSlot':
      return { slot: id }
    case 'releaseSlot':
      return { slot: undefined }
    case 'runTurn':
    case 'flushSession':
      return { turn: id }
    case 'openAgent':
    case 'disposeAgent':
      return { agent: id, turn: undefined }
    case 'abandonAgent':
      return { agent: undefined }
    case 'refuse':
    case 'decideApproval':
    case 'continueTurn':
    case 'removeContent':
    case 'stopTurn':
      return undefined
  }
}

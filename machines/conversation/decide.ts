/**
 * The conversation machine as a pure function. Whoever calls `decide` must, in this order:
 *
 * 1. store `facts`, all or none;
 * 2. adopt `snapshot`;
 * 3. perform `effects`, and report each outcome as a later event.
 *
 * If the facts may not have been stored, the snapshot is worthless: unload, and load again.
 */
import { matchesState } from 'xstate'
import type { Conversation } from '../conversation.ts'
import type { Recorded } from '../facts.ts'
import { isAwaited, issue, NOTHING_AWAITED, type Issued } from './awaited.ts'
import type { Context, Event, Rules } from './events.ts'
import { canonical, takeTransition, type State } from './routes.ts'

export interface Snapshot {
  readonly value: State
  readonly context: Context
}

export interface Decision {
  readonly facts: readonly Recorded[]
  readonly snapshot: Snapshot
  readonly effects: readonly Issued[]
}

const LOADED = canonical({ task: 'loaded', agent: 'cold', mode: 'active' })

/** The machine over a stored conversation. The machine starts nothing until it is sent `recover`. */
export function load(conversation: Conversation, rules: Rules): Snapshot {
  const context: Context = {
    rules,
    conversation,
    unsaved: [],
    awaited: NOTHING_AWAITED,
    turnClockZero: undefined,
    failedOpens: 0,
    turn: undefined,
  }
  return { value: LOADED, context }
}

export function decide(before: Snapshot, event: Event): Decision {
  const { effectId } = event
  if (effectId !== undefined && !isAwaited(before.context.awaited, effectId))
    return { facts: [], snapshot: before, effects: [] }
  const { value, context, effects } = takeTransition(before.value, before.context, event)
  const [awaited, issued] = issue(context.awaited, effects)
  return {
    facts: context.unsaved,
    snapshot: { value, context: { ...context, unsaved: [], awaited } },
    effects: issued,
  }
}

/** Whether the conversation can leave memory: it holds no agent, and has no task to work on. */
export function isAtRest({ value: { task, agent } }: Snapshot): boolean {
  // dsh may never release this agent. The actor leaves anyway, because its tasks can go on only after a new load.
  if (task === 'suspended' && matchesState('unresponsive', agent)) return true
  const hasNoWork = task === 'loaded' || task === 'idle' || task === 'suspended'
  return hasNoWork && (agent === 'cold' || agent === 'historyUnavailable')
}

/** Whether the node could stop now without interrupting a task. The next load would go on where this one left off. */
export function isQuiescent({ value: { task, agent }, context }: Snapshot): boolean {
  if (task === 'loaded' || task === 'suspended') return true
  return !context.conversation.tasks[0]?.isActing && !matchesState({ live: 'settling' }, agent)
}

/** The next task lacks only a slot, and has no turn under way, so another replica could run it as well. */
export function onlyAwaitsSlot({ value: { task }, context }: Snapshot): boolean {
  return matchesState({ submitted: 'waitingForSlot' }, task) && !context.conversation.tasks[0]?.turnOpen
}

export type Residency = 'none' | 'needed' | 'evictable'

export function agentResidency({ value: { agent } }: Snapshot): Residency {
  if (typeof agent === 'string' || 'unresponsive' in agent) return 'none'
  if (!('live' in agent)) return 'needed'
  const { live } = agent
  return live === 'idle' || (typeof live === 'object' && 'inTurn' in live && live.inTurn === 'parked')
    ? 'evictable'
    : 'needed'
}

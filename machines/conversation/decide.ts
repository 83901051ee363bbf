/**
 * The conversation machine as a pure function. Whoever calls `decide` must, in this order:
 *
 * 1. store `facts`, all or none;
 * 2. adopt `snapshot`;
 * 3. perform `effects`, and report each outcome as a later event.
 *
 * If the facts may not have been stored, the snapshot is worthless: unload, and load again.
 */
import type { Conversation } from '../conversation.ts'
import type { Recorded } from '../facts.ts'
import type { Effect } from './effects.ts'
import type { Context, Event, Rules } from './events.ts'
import { canonical, travel, type State } from './routes.ts'

export interface Snapshot {
  readonly value: State
  readonly context: Context
}

export interface Decision {
  readonly facts: readonly Recorded[]
  readonly snapshot: Snapshot
  readonly effects: readonly Effect[]
}

const AT_REST = canonical({ task: 'idle', agent: 'cold' })

/** The machine at rest over a stored conversation. If that has open tasks, the first event must be `recover`. */
export function load(conversation: Conversation, rules: Rules): Snapshot {
  return { value: AT_REST, context: { rules, conversation, unsaved: [], slotTakenAt: 0, turn: undefined } }
}

export function decide(before: Snapshot, event: Event): Decision {
  const { value, context, effects } = travel(before.value, before.context, event)
  const facts = context.unsaved
  return {
    facts,
    snapshot: { value, context: facts.length === 0 ? context : { ...context, unsaved: [] } },
    effects,
  }
}

/** Nothing is held and nothing is awaited, so the conversation can leave memory. */
export function isAtRest({ value: { task, agent } }: Snapshot): boolean {
  return (task === 'idle' || task === 'suspended') && (agent === 'cold' || agent === 'historyUnavailable')
}

export type Residency = 'none' | 'needed' | 'evictable'

export function agentResidency({ value: { agent } }: Snapshot): Residency {
  if (typeof agent === 'string') return 'none'
  return 'live' in agent && agent.live === 'idle' ? 'evictable' : 'needed'
}

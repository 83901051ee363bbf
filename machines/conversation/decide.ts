/**
 * The conversation machine as a pure function. Whoever calls `decide` must, in this order:
 *
 * 1. store `facts`, all or none;
 * 2. adopt `snapshot`;
 * 3. perform `effects`, and report each outcome as a later event.
 *
 * If the facts may not have been stored, the snapshot is worthless: unload, and load again.
 */
import { transition, type SnapshotFrom } from 'xstate'
import type { Conversation } from '../conversation.ts'
import type { Recorded } from '../facts.ts'
import { effects, type Effect } from './effects.ts'
import type { Event, Rules, Step } from './events.ts'
import { conversationMachine } from './machine.ts'

export type Snapshot = SnapshotFrom<typeof conversationMachine>

export interface Decision {
  readonly facts: readonly Recorded[]
  readonly snapshot: Snapshot
  readonly effects: readonly Effect[]
}

/** The machine at rest over a stored conversation. Its first event must be `recover`. */
export function load(conversation: Conversation, rules: Rules): Snapshot {
  return conversationMachine.resolveState({
    value: { task: 'idle', agent: 'cold' },
    context: { rules, conversation, unsaved: [], slotTakenAt: 0, turn: undefined },
  })
}

export function decide(before: Snapshot, event: Event): Decision {
  const [after, actions] = transition(conversationMachine, before, event)
  const facts = after.context.unsaved
  return {
    facts,
    snapshot: facts.length === 0 ? after : { ...after, context: { ...after.context, unsaved: [] } },
    effects: actions.map(({ type, info }) => effects[type as keyof typeof effects](info as unknown as Step)),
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

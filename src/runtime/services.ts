import type { Rules } from '../../machines/conversation/events.ts'
import type { Clock } from '../common/clock.ts'
import type { Log } from '../common/log.ts'
import type { Journal } from '../journal/journal.ts'
import type { Feed } from './feed.ts'
import type { DrainGrace } from './conversation/drain-grace.ts'
import type { HeldSessions } from './conversation/held-sessions.ts'
import type { LiveAgents } from './conversation/live-agents.ts'
import type { Removals } from './conversation/removals.ts'
import type { OpenTasks } from './admission/open-tasks.ts'
import type { Pacing } from './admission/pacing.ts'
import type { Ownership } from './cluster/ownership.ts'
import type { AgentHost } from './ports/agents.ts'
import type { Tracer } from './ports/tracer.ts'
import type { Secrets } from '../common/secrets.ts'
import type { Slots } from './admission/slots.ts'
import type { TokenBudgets } from './admission/token-budgets.ts'

/** What all conversations share. */
export interface Services {
  readonly rules: Rules
  readonly clock: Clock
  readonly log: Log
  readonly secrets: Secrets
  readonly tracer?: Tracer
  readonly agents: AgentHost
  readonly slots: Slots
  readonly heldSessions: HeldSessions
  readonly liveAgents: LiveAgents
  readonly openTasks: OpenTasks
  readonly pacing: Pacing
  readonly tokenBudgets: TokenBudgets
  readonly drainGrace: DrainGrace
  readonly feed: Feed
  readonly ownership: Ownership
  readonly removals: Removals
  /** No conversation is recovered, so none asks for an agent. See `offline.ts`. */
  readonly isOffline: boolean
  /** Throws a `Refusal` while the journal is not open. */
  readonly journal: () => Journal
}

/** Prometheus metrics. */
import { Counter, Gauge, Histogram, Registry } from 'prom-client'
import type { OpenTask } from '../../machines/conversation.ts'
import type { Recorded } from '../../machines/facts.ts'
import { TERMINAL_STATES } from '../../machines/vocabulary.ts'
import { ageMs } from './activity.ts'
import type { Status } from './api.ts'
import { expectedCallers, FAILURE_CODES, labelsOf, type LabelSettings } from './metric-labels.ts'

const PREFIX = 'a2a_node_'
const DURATION_BUCKETS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600]
const OWNER_LABELS = ['agent', 'caller']
const TOKEN_KINDS = [
  ['input', 'inputTokens'],
  ['output', 'outputTokens'],
  ['cache_read', 'cacheReadTokens'],
] as const

const GAUGES: readonly (readonly [name: string, help: string, read: (status: Status) => number])[] = [
  ['up', 'Whether the node takes work.', ({ state }) => Number(state === 'running')],
  [
    'settings_problems',
    'Mistakes that keep the saved settings from being in force.',
    ({ settingsProblems }) => settingsProblems.length,
  ],
  ['slots', 'How many tasks may run at once.', ({ slotLimit }) => slotLimit],
  ['slots_in_use', 'Tasks that hold a slot.', ({ slotsInUse }) => slotsInUse],
  ['live_agents', 'Agents in memory.', ({ liveAgents }) => liveAgents],
  ['connections', 'Connections to the A2A door.', ({ a2a }) => a2a.connections ?? 0],
  ['bytes_in_flight', 'Memory that A2A requests and replies hold.', ({ a2a }) => a2a.bytesInFlight ?? 0],
  ['hub_ready', 'Whether the hub has accepted this node.', ({ hub }) => Number(hub.state === 'ready')],
  ['hub_buffered_events', 'Events that wait to be sent to the hub.', ({ hub }) => hub.bufferedEvents ?? 0],
]

/** Counters whose totals the doors keep. They are copied from the status at each scrape. */
const TOTALS: typeof GAUGES = [
  ['auth_failures_total', 'A2A requests that failed to authenticate.', ({ a2a }) => a2a.authFailures ?? 0],
  ['connections_shed_total', 'Idle connections closed to make room.', ({ a2a }) => a2a.shedConnections ?? 0],
  ['hub_dropped_events_total', 'Progress events that were dropped.', ({ hub }) => hub.droppedEvents ?? 0],
]

/** Facts are counted as they are stored. Everything else is read from the status when it is scraped. */
export class Metrics {
  readonly #settings: LabelSettings
  // prom-client's global registry is not used, because it would outlive a reload of the plugin.
  readonly #registry = new Registry()
  readonly #accepted = new Counter(
    this.#define('tasks_accepted_total', 'Tasks accepted.', 'door', ...OWNER_LABELS),
  )
  readonly #ended = new Counter(this.#define('tasks_ended_total', 'Tasks ended.', 'state', ...OWNER_LABELS))
  readonly #failures = new Counter(
    this.#define('task_failures_total', 'Tasks that ended with an error.', 'code', 'agent'),
  )
  readonly #tokens = new Counter(
    this.#define('model_tokens_total', 'Model tokens that tasks used.', 'kind', ...OWNER_LABELS),
  )
  readonly #totals = TOTALS.map(([name, help, read]) => ({
    counter: new Counter(this.#define(name, help)),
    read,
  }))
  readonly #stored = new Gauge(
    this.#define('tasks', 'Stored tasks. Those that are submitted are the queue.', 'state'),
  )
  readonly #gauges = GAUGES.map(([name, help, read]) => ({
    gauge: new Gauge(this.#define(name, help)),
    read,
  }))
  readonly #duration = new Histogram({
    ...this.#define('task_duration_seconds', 'From the acceptance of a task to its completion.', 'agent'),
    buckets: DURATION_BUCKETS,
  })

  constructor(settings: LabelSettings) {
    this.#settings = settings
  }

  record(fact: Recorded, task: OpenTask | undefined): void {
    if (fact.type === 'taskAccepted') this.#accepted.inc({ door: fact.caller.door, ...labelsOf(fact.caller) })
    if (fact.type === 'usageRecorded') {
      for (const [kind, field] of TOKEN_KINDS)
        this.#tokens.inc({ kind, ...labelsOf(fact.caller) }, fact.usage[field])
    }
    if (fact.type !== 'taskEnded' || !task) return
    const { agent, caller } = labelsOf(task.caller)
    this.#ended.inc({ state: fact.state, agent, caller })
    if (fact.failure) this.#failures.inc({ code: fact.failure.code, agent })
    if (fact.state === 'completed') this.#duration.observe({ agent }, ageMs(fact) / 1000)
  }

  render(status: Status): Promise<string> {
    this.#startAtZero()
    for (const { gauge, read } of this.#gauges) gauge.set(read(status))
    for (const [state, total] of Object.entries(status.tasks)) this.#stored.set({ state }, total)
    for (const { counter, read } of this.#totals) {
      counter.reset()
      counter.inc(read(status))
    }
    return this.#registry.metrics()
  }

  /**
   * Creates each series at zero, because rate() misses the event with which a series first appears.
   * This runs at every scrape, since saved settings can add callers at any time.
   */
  #startAtZero(): void {
    for (const caller of expectedCallers(this.#settings)) {
      const labels = labelsOf(caller)
      this.#accepted.inc({ door: caller.door, ...labels }, 0)
      for (const state of TERMINAL_STATES) this.#ended.inc({ state, ...labels }, 0)
      for (const [kind] of TOKEN_KINDS) this.#tokens.inc({ kind, ...labels }, 0)
      for (const code of FAILURE_CODES) this.#failures.inc({ code, agent: labels.agent }, 0)
    }
  }

  #define(name: string, help: string, ...labelNames: string[]) {
    return { name: PREFIX + name, help, labelNames, registers: [this.#registry] }
  }
}

import { principalOf } from '../../../machines/vocabulary.ts'
import type { RuntimeSettings } from '../../../src/runtime/runtime.ts'
import { Callers } from './callers.ts'
import { Dsh } from './dsh.ts'
import type { Event, Move, Note } from './events.ts'
import { Hub } from './hub.ts'
import { Node } from './node.ts'
import { Operations, type Kind } from './operations.ts'
import { Store } from './store.ts'
import { Time } from './time.ts'
import type { WorldView } from './world-view.ts'

export interface Setup extends Partial<RuntimeSettings> {
  /** The kinds of call that wait for a move. The others end at once. */
  slow: Kind[]
  hub?: boolean
}

/** The timeouts are close together, so that any of them can be the next to fire. */
export const SETTINGS: RuntimeSettings = {
  maxConcurrentTasks: 2,
  maxLiveAgents: 4,
  maxQueuedTasksPerCaller: 6,
  maxQueuedTasksPerConversation: 4,
  idleTtlMs: 10_000,
  queueTimeoutMs: 20_000,
  turnTimeoutMs: 50_000,
  turnClockTicks: 2,
  inputTimeoutMs: 40_000,
  drainTimeoutMs: 120_000,
}

const HOUR_MS = 3_600_000

/** Real nodes with simulated callers, dsh, hub, store and time. Nothing happens until a move is made. */
export class World implements WorldView {
  readonly settings: RuntimeSettings
  readonly events: Event[] = []
  readonly time = new Time()
  readonly operations: Operations
  readonly store: Store
  readonly dsh = new Dsh(this)
  readonly hub = new Hub(this)
  readonly hasHub: boolean
  readonly nodes: Node[] = []
  readonly keyOf = new Map<string, string>()
  readonly conversationOfSession = new Map<string, string>()
  /** The open tasks and their open requests for input, from which the callers' moves are made. */
  readonly openTasks = new Map<string, { request?: string }>()
  lastEnded: string | undefined
  isAliceLimited = false
  protected readonly callers = new Callers(this)
  readonly #counts = new Map<string, number>()
  readonly #shown = new Map<string, unknown>()

  constructor({ slow, hub = false, ...settings }: Setup) {
    this.hasHub = hub
    this.settings = {
      ...SETTINGS,
      maxConcurrentTasksOf: (caller) => this.limitOf(principalOf(caller)),
      ...settings,
    }
    this.operations = new Operations(slow, this.note)
    this.store = new Store(this.operations, this.note)
  }

  begin() {
    this.#startNode()
  }

  /** The newest node. */
  get node() {
    return this.nodes.at(-1)!
  }

  limitOf(principal: string) {
    return this.isAliceLimited && principal === 'a2a:alice' ? 1 : Infinity
  }

  readonly note: Note = (happening) => {
    const event = Object.assign(happening, { at: this.time.elapsed })
    this.events.push(event)
    if (event.type === 'stored') this.#learn(event)
  }

  readonly nextName = (prefix: string) => {
    const count = (this.#counts.get(prefix) ?? 0) + 1
    this.#counts.set(prefix, count)
    return prefix + count
  }

  moves(): Move[] {
    const { node, time } = this
    const moves = [...this.operations.moves(), ...this.dsh.moves(), ...this.hub.moves(), ...node.moves()]
    if (node.isUp) {
      moves.push(...this.store.moves(node), {
        name: this.isAliceLimited ? "lift alice's limit" : 'limit alice to one task',
        weight: 2,
        trouble: 'limit',
        make: () => this.#toggleLimit(),
      })
      const share = node.runtime.status().state === 'running' ? 1 : 0.1
      for (const move of this.callers.moves(node)) moves.push({ ...move, weight: move.weight * share })
    } else moves.push({ name: 'start', weight: 60, make: () => this.#startNode() })
    if (time.untilNextTimer < Infinity) {
      moves.push({ name: 'wait', weight: time.untilNextTimer <= 2000 ? 20 : 7, make: () => this.#wait() })
    }
    moves.push(
      { name: 'jump the clock forward', weight: 1, trouble: 'clock', make: () => this.#jump(HOUR_MS) },
      { name: 'jump the clock back', weight: 1, trouble: 'clock', make: () => this.#jump(-HOUR_MS) },
    )
    return moves
  }

  /** Lets everything happen that needs no further move, and notes where the machines have got to. */
  async quiet() {
    await this.operations.quiet()
    if (this.node.isDead) return
    for (const [conversation, key] of this.keyOf) {
      const value = this.node.runtime.snapshot(key)?.value
      if (value === this.#shown.get(conversation)) continue
      this.#shown.set(conversation, value)
      this.note({ type: 'machine', conversation, task: pathOf(value?.task), agent: pathOf(value?.agent) })
    }
  }

  #learn({ fact, key, conversation, task = '' }: Extract<Event, { type: 'stored' }>) {
    if (fact.type === 'sessionBound') {
      this.keyOf.set(conversation, key)
      this.conversationOfSession.set(fact.binding.sessionId, conversation)
    }
    if (fact.type === 'taskAccepted' || fact.type === 'inputResolved') this.openTasks.set(task, {})
    if (fact.type === 'inputRequested') this.openTasks.set(task, { request: fact.request.id })
    if (fact.type === 'taskEnded' && this.openTasks.delete(task)) this.lastEnded = task
  }

  #startNode() {
    this.#shown.clear()
    this.nodes.push(new Node(this.nextName('node'), this))
  }

  #toggleLimit() {
    this.isAliceLimited = !this.isAliceLimited
    this.note({ type: 'limitChanged' })
    this.node.runtime.settingsChanged()
  }

  #wait() {
    this.note({ type: 'timePassed', ms: this.time.untilNextTimer })
    this.time.fireNextTimer()
  }

  #jump(ms: number) {
    this.note({ type: 'clockJumped', ms })
    this.time.jump(ms)
  }
}

function pathOf(value: string | object = ''): string {
  if (typeof value === 'string') return value
  const [name, inner] = Object.entries(value)[0]!
  return `${name}.${pathOf(inner)}`
}

import type { RuntimeSettings } from '../../../src/runtime/runtime.ts'
import { Callers } from './callers.ts'
import { Dsh } from './dsh.ts'
import type { Event, Move, Note } from './events.ts'
import { Node } from './node.ts'
import { Operations, type Kind } from './operations.ts'
import { Store } from './store.ts'
import { Time } from './time.ts'

export interface Setup extends Partial<RuntimeSettings> {
  /** The kinds of call that wait for a move. The others end at once. */
  slow: Kind[]
}

/** Close enough together that any of the timeouts can be the next to fire. */
const SETTINGS: RuntimeSettings = {
  maxConcurrentTasks: 2,
  maxLiveAgents: 4,
  maxQueuedTasksPerCaller: 6,
  maxQueuedTasksPerConversation: 4,
  idleTtlMs: 10_000,
  queueTimeoutMs: 20_000,
  turnTimeoutMs: 50_000,
  inputTimeoutMs: 40_000,
}

const HOUR_MS = 3_600_000

/** Real nodes among simulated surroundings, in which nothing happens until a move is made. */
export class World {
  readonly settings: RuntimeSettings
  readonly events: Event[] = []
  readonly time = new Time()
  readonly operations: Operations
  readonly store: Store
  readonly dsh = new Dsh(this)
  readonly nodes: Node[] = []
  readonly keyOf = new Map<string, string>()
  readonly conversationOfSession = new Map<string, string>()
  readonly #listeners: ((event: Event) => void)[] = []
  readonly #callers = new Callers(this)
  readonly #counts = new Map<string, number>()
  readonly #shown = new Map<string, unknown>()

  constructor({ slow, ...settings }: Setup) {
    this.settings = { ...SETTINGS, ...settings }
    this.operations = new Operations(slow, this.note)
    this.store = new Store(this.operations, this.note)
    this.listen((event) => {
      if (event.type !== 'stored' || event.fact.type !== 'sessionBound') return
      this.keyOf.set(event.conversation, event.key)
      this.conversationOfSession.set(event.fact.binding.sessionId, event.conversation)
    })
    this.#startNode()
  }

  /** The newest node. */
  get node() {
    return this.nodes.at(-1)!
  }

  readonly note: Note = (happening) => {
    const event = Object.assign(happening, { at: this.time.elapsed })
    this.events.push(event)
    for (const listener of this.#listeners) listener(event)
  }

  readonly nextName = (prefix: string) => {
    const count = (this.#counts.get(prefix) ?? 0) + 1
    this.#counts.set(prefix, count)
    return prefix + count
  }

  /** For the simulation's own parts, which hear each event at once. */
  listen(listener: (event: Event) => void) {
    this.#listeners.push(listener)
  }

  moves(): Move[] {
    const { node, time } = this
    const moves = [...this.operations.moves(), ...this.dsh.moves(), ...node.moves()]
    if (node.isUp) {
      const share = node.runtime.status().state === 'running' ? 1 : 0.1
      for (const move of this.#callers.moves(node)) moves.push({ ...move, weight: move.weight * share })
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

  #startNode() {
    this.#shown.clear()
    this.nodes.push(new Node(this.nextName('node'), this))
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

import type { Clock } from '../../../src/common/clock.ts'
import type { Agent, AgentHost, OpenRequest } from '../../../src/runtime/ports/agents.ts'
import { Dsh } from '../simulation/dsh.ts'
import type { Move } from '../simulation/events.ts'
import { Node } from '../simulation/node.ts'
import { SIMULATED } from '../simulation/operations.ts'
import { Time } from '../simulation/time.ts'
import { World, type Setup } from '../simulation/world.ts'
import { SharedStore } from './shared-store.ts'

export const LEASE_MS = 5000
const REPLICAS = 3

/** Three replicas on one store. Any of them can crash, stop, freeze, or be cut off from the database. */
export class Cluster extends World {
  override readonly time: FreezingTime = new FreezingTime()
  override readonly dsh: Dsh = new FencedDsh(this)
  override readonly store: SharedStore = new SharedStore(this)
  readonly #cutOff = new Map<Node, PromiseWithResolvers<void>>()

  constructor(setup: Setup) {
    super({ ...setup, hub: false, leaseMs: LEASE_MS, idleTtlMs: 3000 })
  }

  get up() {
    return this.nodes.filter(({ isUp }) => isUp)
  }

  override begin() {
    for (let count = 0; count < REPLICAS; count++) this.#start()
  }

  readonly isAwake = (node: Node) => !this.time.frozen.has(node.name)
  readonly isWell = (node: Node) => this.isAwake(node) && !this.#cutOff.has(node)

  /** Resolves once the node can reach the database. What it sends while it is cut off waits for that. */
  reachableFrom(node: Node) {
    return this.#cutOff.get(node)?.promise
  }

  override moves(): Move[] {
    const unheard = this.up
      .filter((node) => !this.isAwake(node))
      .flatMap(({ name }) => this.operations.waitingOf(name))
      .flatMap(({ name }) => [`finish ${name}`, `fail ${name}`])
    const { store } = this
    const moves = [
      ...this.operations.moves().filter(({ name }) => !unheard.includes(name)),
      ...this.dsh.moves(this.isAwake),
      ...this.nodes.filter((node) => node.isUp || !this.isWell(node)).flatMap((node) => this.#movesOf(node)),
      { name: 'wait', weight: 8, make: () => this.#wait(0) },
      { name: 'wait for a lease', weight: 8, make: () => this.#wait(LEASE_MS + 1000) },
      { name: "jump the database's clock", weight: 1, trouble: 'clock', make: () => this.#jumpDatabase() },
      {
        name: 'lose or keep notices',
        weight: 4,
        trouble: 'link',
        make: () => (store.losesNotices = !store.losesNotices),
      },
    ] satisfies Move[]
    if (this.up.length < REPLICAS) moves.push({ name: 'start', weight: 10, make: () => this.#start() })
    return moves
  }

  override quiet() {
    return this.operations.quiet()
  }

  #movesOf(node: Node): Move[] {
    const own = node.isUp && this.isAwake(node) ? [...node.moves(), ...this.callers.moves(node)] : []
    const faults: Move[] = this.isWell(node)
      ? [
          { name: 'freeze', weight: 6, trouble: 'crash', make: () => this.#freeze(node) },
          { name: 'cut off', weight: 6, trouble: 'link', make: () => this.#cut(node) },
        ]
      : [{ name: 'mend', weight: 12, make: () => this.#mend(node) }]
    return [...own, ...faults].map((move) => ({
      ...move,
      name: `${move.name} @${node.name}`,
      // Each replica offers the move, so its weight is divided. An awaited answer must stay above 1, by
      // which `settle` finds it.
      weight: move.name.startsWith('say yes') && move.weight > 1 ? move.weight / 2 : move.weight / REPLICAS,
    }))
  }

  #start() {
    this.nodes.push(new Node(this.nextName('node'), this))
  }

  async #freeze(node: Node) {
    await this.quiet()
    this.time.frozen.set(node.name, [])
    this.note({ type: 'replica', node: node.name, change: 'frozen' })
  }

  #cut(node: Node) {
    this.#cutOff.set(node, Promise.withResolvers())
    this.note({ type: 'replica', node: node.name, change: 'cut off' })
  }

  #mend(node: Node) {
    this.time.thaw(node.name)
    this.#cutOff.get(node)?.resolve()
    this.#cutOff.delete(node)
    this.note({ type: 'replica', node: node.name, change: 'back' })
  }

  /** Fires the next timer, and all those that are due within `ms`. */
  async #wait(ms: number) {
    const [from, until] = [this.time.elapsed, this.time.elapsed + ms]
    await this.quiet()
    while (this.time.untilNextTimer < Infinity) {
      this.time.fireNextTimer()
      if (ms === 0 || this.time.elapsed >= until) break
      await this.quiet()
    }
    this.note({ type: 'timePassed', ms: this.time.elapsed - from })
  }

  #jumpDatabase() {
    this.store.skewMs += LEASE_MS
    this.note({ type: 'clockJumped', ms: LEASE_MS })
  }
}

/** Holds a frozen node's timers back. They are due as soon as it thaws, but another move may still come before them. */
class FreezingTime extends Time {
  readonly frozen = new Map<string, (() => void)[]>()

  override clockOf(node: string): Clock {
    const clock = super.clockOf(node)
    const after: Clock['after'] = (ms, fire) => {
      let isCancelled = false
      const arm = (delayMs: number) =>
        clock.after(delayMs, () => {
          const overdue = this.frozen.get(node)
          if (overdue) overdue.push(() => isCancelled || (cancel = arm(0)))
          else fire()
        })
      let cancel = arm(ms)
      return () => {
        isCancelled = true
        cancel()
      }
    }
    return { ...clock, after }
  }

  thaw(node: string) {
    const overdue = this.frozen.get(node) ?? []
    this.frozen.delete(node)
    for (const rearm of overdue) rearm()
  }
}

/**
 * Checks the lease as the PostgreSQL session backend does: without it, an agent cannot open, call its model or flush.
 */
class FencedDsh extends Dsh {
  readonly #world: Cluster

  constructor(world: Cluster) {
    super(world)
    this.#world = world
  }

  override hostOf(node: Node): AgentHost {
    const host = super.hostOf(node)
    const open = async (request: OpenRequest) => {
      if (!(await this.#world.store.isCurrent(request.lease!))) throw new Error(SIMULATED)
      return this.#fenced(await host.open(request), request)
    }
    return { ...host, open }
  }

  #fenced(agent: Agent, { lease }: OpenRequest): Agent {
    const isCurrent = () => this.#world.store.isCurrent(lease!)
    const fencedOff = { kind: 'failed', failure: { code: 'FENCED', message: '' }, answer: '' } as const
    // A stop or a disposal can come while the lease is being checked. As in dsh, the turn then never starts.
    let wasEnded = false
    return {
      async run(prompt, listener) {
        wasEnded = false
        if (!(await isCurrent())) return fencedOff
        return wasEnded ? { kind: 'stopped', answer: '' } : agent.run(prompt, listener)
      },
      flush: async () => ((await isCurrent()) ? agent.flush() : Promise.reject(new Error(SIMULATED))),
      stop: () => ((wasEnded = true), agent.stop()),
      dispose: () => ((wasEnded = true), agent.dispose()),
    }
  }
}

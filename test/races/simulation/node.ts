import { Limits } from '../../../src/doors/a2a/limits.ts'
import { Webhooks } from '../../../src/doors/a2a/push/webhooks.ts'
import { Tasks } from '../../../src/doors/a2a/tasks.ts'
import type { Clock } from '../../../src/common/clock.ts'
import type { Log } from '../../../src/common/log.ts'
import { rowSchema } from '../../../src/config/schema.ts'
import { HubDoor } from '../../../src/doors/hub/door.ts'
import type { AgentHost } from '../../../src/runtime/ports/agents.ts'
import type { HubLink } from '../../../src/runtime/ports/hub.ts'
import { Runtime } from '../../../src/runtime/runtime.ts'
import { Secrets } from '../../../src/common/secrets.ts'
import type { Move, Note } from './events.ts'
import type { Operations } from './operations.ts'
import type { WorldView } from './world-view.ts'

interface Environment extends WorldView {
  readonly dsh: { hostOf(node: Node): AgentHost; forget(node: Node): void }
  readonly hub: { linkOf(node: Node): HubLink }
}

const LIMITS = rowSchema.parse({}).limits

const HUB_SETTINGS = {
  nodeId: 'node',
  dshVersion: '0',
  contextPolicy: 'client',
  access: 'full',
  queueTimeoutMs: null,
  maxMessageBytes: 32_768,
  heartbeatIntervalMs: 30_000,
  eventBatchMs: 100,
  eventBufferSize: 100,
} as const

/** One life of a node: the real runtime and doors, from its start to its unloading or its crash. */
export class Node {
  readonly name: string
  readonly runtime: Runtime
  a2a: Tasks
  phase: 'started' | 'unloading' | 'stopped' | 'crashed' = 'started'
  isDraining = false
  readonly #world: Environment

  constructor(name: string, world: Environment) {
    this.name = name
    this.#world = world
    const ownClock = world.time.clockOf(name)
    const clock: Clock = {
      ...ownClock,
      after: (ms, fire) => (this.isDead ? () => {} : ownClock.after(ms, fire)),
    }
    const noteFault: Log['error'] = (message, fields) =>
      this.note({ type: 'logged', message, error: fields?.error as string | undefined })
    const log = { debug() {}, info() {}, warn: noteFault, error: noteFault }
    const secrets = new Secrets()
    this.runtime = new Runtime({
      settings: world.settings,
      openJournal: () => world.store.connect(this),
      agents: world.dsh.hostOf(this),
      clock,
      log,
      secrets,
      random: () => 0.5,
    })
    // No message brings a webhook unless `openWebhooks` is called.
    this.a2a = this.#a2aWith(undefined as never)
    const parts = { node: this.runtime, settings: HUB_SETTINGS, clock, log, secrets }
    if (world.hasHub) new HubDoor(parts, world.hub.linkOf(this))
    this.#enter('started')
    void this.runtime.start()
  }

  /** A crashed node's code may run on for a moment, but its calls, timers and events are all dropped. */
  get isDead() {
    return this.phase === 'crashed'
  }

  get isUp() {
    return this.phase === 'started' || this.phase === 'unloading'
  }

  readonly note: Note = (happening) => {
    if (!this.isDead) this.#world.note(happening)
  }

  call<Result>(call: Omit<Parameters<typeof Operations.prototype.call<Result>>[0], 'node'>): Promise<Result> {
    return this.isDead ? new Promise(() => {}) : this.#world.operations.call({ ...call, node: this.name })
  }

  moves(): Move[] {
    const crash: Move = { name: 'crash', weight: 3, trouble: 'crash', make: () => this.#crash() }
    const unload: Move = { name: 'unload', weight: 3, trouble: 'unload', make: () => void this.#unload() }
    const drain: Move = this.isDraining
      ? { name: 'cancel the drain', weight: 5, make: () => this.#cancelDrain() }
      : { name: 'drain', weight: 4, trouble: 'drain', make: () => void this.#drain() }
    return { started: [crash, unload, drain], unloading: [crash], stopped: [], crashed: [] }[this.phase]
  }

  async #drain() {
    this.isDraining = true
    this.note({ type: 'drain', node: this.name, change: 'began' })
    const outcome = await this.runtime.drain()
    if (outcome === 'drained' && this.isDraining)
      this.note({ type: 'drain', node: this.name, change: 'finished' })
  }

  #cancelDrain() {
    this.isDraining = false
    this.note({ type: 'drain', node: this.name, change: 'cancelled' })
    this.runtime.cancelDrain()
  }

  /** Turns webhooks on. Call it straight after the constructor, before the node has recovered. */
  openWebhooks(poster: ConstructorParameters<typeof Webhooks>[2]) {
    const webhooks = new Webhooks(
      this.runtime,
      { push: { allowHosts: [] }, limits: LIMITS } as never,
      () => '',
      poster,
    )
    this.a2a = this.#a2aWith(webhooks)
    return webhooks
  }

  #a2aWith(webhooks: Webhooks) {
    return new Tasks(
      this.runtime,
      webhooks,
      new Limits(LIMITS),
      { card: { inputModes: [] } } as never,
      () => '',
    )
  }

  async #unload() {
    this.#enter('unloading')
    await this.runtime.stop()
    if (!this.isDead) this.#enter('stopped')
  }

  async #crash() {
    // A write that is being committed right now finishes before the crash.
    await this.#world.operations.quiet()
    this.#world.operations.forget(this.name)
    this.#world.time.forget(this.name)
    this.#world.dsh.forget(this)
    this.#enter('crashed')
  }

  #enter(phase: Node['phase']) {
    this.note({ type: 'node', node: this.name, change: phase })
    this.phase = phase
  }
}

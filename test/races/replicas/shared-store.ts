import { sql } from 'kysely'
import { clusterStore, type Lease } from '../../../src/journal/cluster.ts'
import type { Journal } from '../../../src/journal/journal.ts'
import type { Node } from '../simulation/node.ts'
import type { Kind } from '../simulation/operations.ts'
import { database, Store } from '../simulation/store.ts'
import type { WorldView } from '../simulation/world-view.ts'

interface ClusterView extends WorldView {
  reachableFrom(node: Node): unknown
  isWell(node: Node): boolean
}

const run = (text: string, ...parameters: unknown[]) => database.read({ sql: text, parameters })

const cluster: any = clusterStore({
  ...database,
  change: database.read,
  changeUrgently: database.read,
  now: sql<number>`(select ms from clock)`,
  notices: undefined as never,
})

/** Which kind of slow call each cluster method counts as. The rest, which renew and sweep, count as `connect`. */
const KIND_OF: Record<string, Kind> = { claim: 'write', release: 'write', post: 'write', leasesOn: 'read' }

/** The real tables of leases and inboxes. The database has a clock of its own, which can jump. */
export class SharedStore extends Store {
  /** How far the database's clock has jumped. */
  skewMs = 0
  losesNotices = false
  /** The node that appended each fact. */
  readonly authors = new WeakMap<object, string>()
  readonly #world: ClusterView
  readonly #listeners = new Map<Node, (text: string) => void>()

  constructor(world: ClusterView) {
    super(world.operations, world.note)
    this.#world = world
    void run('create table clock as select 0 as ms')
  }

  override async connect(node: Node): Promise<Journal> {
    const journal = await super.connect(node)
    const reachable = (methods: any) =>
      new Proxy(methods, {
        get:
          (_, method) =>
          async (...args: any[]) => {
            for (const fact of args[0]?.facts ?? []) this.authors.set(fact, node.name)
            await this.#world.reachableFrom(node)
            return methods[method](...args)
          },
      })
    const calls = Object.keys(cluster).map((method) => [
      method,
      reachable({ call: (...args: any[]) => this.#call(node, method, args) }).call,
    ])
    const notices = {
      listen: async (hear) => void this.#listeners.set(node, hear),
      send: async (text) => node.isDead || this.#notify(text),
    }
    const [conversations, tasks] = [journal.conversations, journal.tasks].map(reachable)
    return { ...journal, conversations, tasks, cluster: { ...Object.fromEntries(calls), notices } }
  }

  async isCurrent({ subject, holder, epoch }: Lease) {
    const rows = await run(
      'select 1 from leases where subject = ? and holder = ? and epoch = ?',
      subject,
      holder,
      epoch,
    )
    return rows.length > 0
  }

  #call(node: Node, method: string, args: any[]) {
    const kind = KIND_OF[method] ?? 'connect'
    const subject = `${method} for ${node.name}`
    const perform = async () => {
      void run('update clock set ms = ?', this.#world.time.elapsed + this.skewMs)
      const result = await cluster[method](...args)
      if (method === 'post') this.#world.note({ type: 'posted', node: node.name, body: args[1] })
      if (method === 'claim' && result === args[0].holder) {
        this.#world.note({ type: 'claimed', node: node.name, key: args[0].subject })
      }
      return result
    }
    const fail = (tookEffect: boolean) =>
      this.#world.note({ type: 'storeFailed', operation: `${kind} ${subject}`, tookEffect })
    return node.call({ kind, subject, perform, fail, isRemote: true })
  }

  #notify(text: string) {
    if (this.losesNotices) return
    for (const [node, hear] of this.#listeners) if (node.isUp && this.#world.isWell(node)) hear(text)
  }
}

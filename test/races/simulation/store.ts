import type { Append, Journal } from '../../../src/journal/journal.ts'
import { journalOn } from '../../../src/journal/open.ts'
import { conversationOf, nameOfMessage, type Move, type Note } from './events.ts'
import { memoryDatabase } from './memory-database.ts'
import { SIMULATED, type Kind, type Operations } from './operations.ts'

// Made once and wiped for each run: compiling the queries costs more than a whole schedule.
export const database = memoryDatabase()
const journal = journalOn(database)

const WRITES = new Set(['put', 'update', 'remove', 'removeTasks', 'removeSessions'])

/** The real journal, behind a simulated network: any call can be late, fail, or lose its reply. */
export class Store {
  /** The journal without that network, for the checkers to read. */
  readonly truth = journal
  readonly taskIds = new Map<string, string>()
  /** For each hub task's short name, the id that the hub knows it by. */
  readonly aliases = new Map<string, string>()
  readonly #names = new Map<string, string>()
  readonly #faultListeners = new Map<string, (error: Error) => void>()
  readonly #operations: Operations
  readonly #note: Note

  constructor(operations: Operations, note: Note) {
    database.wipe()
    this.#operations = operations
    this.#note = note
  }

  /** The short name of a task's id or alias, or of a conversation's key. */
  nameOf(id: string) {
    return this.#names.get(id)
  }

  /** Any number of nodes can be connected at once. */
  connect(node: { name: string; isDead: boolean }): Promise<Journal> {
    const writes = new Set<Promise<unknown>>()
    const call = (kind: Kind, subject: string, perform: () => any) => {
      if (node.isDead) return new Promise<never>(() => {})
      const fail = (tookEffect: boolean) => {
        this.#note({ type: 'storeFailed', operation: `${kind} ${subject}`, tookEffect })
        // As in the real journal, a failed read may be one bad record. Any other error is a fault of the whole store.
        if (kind !== 'read' && kind !== 'repair') this.#reportFault(node.name)
      }
      const reply = this.#operations.call({ node: node.name, kind, subject, perform, fail, isRemote: true })
      if (kind === 'append' || kind === 'write') writes.add(reply)
      return reply
    }
    const remote = (methods: any) =>
      new Proxy(methods, {
        get:
          (_, method: string) =>
          (...args: any[]) => {
            if (method === 'append')
              return call('append', this.#subjectOf(args[0]), () => this.#append(args[0]))
            const about = args.map((arg) => this.nameOf(arg?.taskId ?? arg)).find(Boolean)
            const subject = about ? `${method} ${about}` : method
            return call(WRITES.has(method) ? 'write' : 'read', subject, () => methods[method](...args))
          },
      })
    const parts = Object.entries(journal).map(([name, part]) => [name, part && remote(part)])
    const close = () => Promise.allSettled(writes)
    const health = {
      onFault: (listener) => void this.#faultListeners.set(node.name, listener),
      repair: () => call('repair', 'the store', () => this.#note({ type: 'storeRepaired', node: node.name })),
    }
    return call('connect', 'journal', () => ({ ...Object.fromEntries(parts), ...health, close }))
  }

  /** The one move here breaks the store between two writes, as when the lock keeper or the writer thread dies. */
  moves({ name }: { name: string }): Move[] {
    const make = () => this.#reportFault(name)
    return this.#faultListeners.has(name)
      ? [{ name: 'the lock keeper dies', weight: 2, trouble: 'store', make }]
      : []
  }

  #reportFault(node: string) {
    this.#note({ type: 'storeBroke', node })
    this.#faultListeners.get(node)?.(new Error(SIMULATED))
  }

  #subjectOf({ conversation, facts }: Append) {
    const opening = facts.find((fact) => fact.type === 'messageReceived')
    return this.nameOf(conversation.key) ?? conversationOf(opening ? nameOfMessage(opening.message) : '?')
  }

  async #append(append: Append) {
    const result = await journal.conversations.append(append)
    if (typeof result === 'string') return result
    const { key } = append.conversation
    const conversation = this.#subjectOf(append)
    this.#names.set(key, conversation)
    for (const fact of append.facts) {
      if (fact.type !== 'messageReceived' || this.#names.has(fact.taskId)) continue
      this.#names.set(fact.taskId, nameOfMessage(fact.message))
      this.taskIds.set(nameOfMessage(fact.message), fact.taskId)
    }
    for (const fact of append.facts) {
      const task = 'taskId' in fact ? this.nameOf(fact.taskId) : undefined
      if (fact.type === 'taskAccepted' && fact.alias) {
        this.aliases.set(task!, fact.alias)
        this.#names.set(fact.alias, task!)
      }
      this.#note({ type: 'stored', conversation, key, task, fact })
    }
    return result
  }
}

import pLimit from 'p-limit'
import type { ConversationKey, TaskId } from '../../../machines/ids.ts'
import type { Caller } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import type { Erasure } from '../../journal/erasure.ts'
import type { DeliveryKey, Journal } from '../../journal/journal.ts'
import type { Ownership } from '../cluster/ownership.ts'
import type { Eraser, Footprint } from '../ports/agents.ts'
import type { HeldSessions } from './held-sessions.ts'

/** How many of a conversation's latest tasks are cleared from each replica's log, which holds only recent entries. */
const MAX_LOGGED_TASKS = 1000
/** A replica may have much to delete. The wait for one that has died ends sooner, with its lease. */
const REPLICA_TIMEOUT_MS = 600_000

export interface RemovalParts {
  readonly journal: () => Journal
  readonly eraser: Eraser
  readonly heldSessions: HeldSessions
  readonly ownership: Ownership
  readonly log: Log
  readonly withdraw: (key: DeliveryKey) => Promise<void>
}

/** The parts of a conversation that each replica keeps for itself: files, dsh's cache, and entries in its log. */
interface LocalContent {
  readonly footprint: Footprint
  readonly loggedIds: readonly string[]
}

/**
 * Removes the content of conversations that are being erased. Every step can be repeated. Removals run one at a time:
 * two conversations that share an image would otherwise each leave it for the other to delete.
 */
export class Removals {
  readonly #parts: RemovalParts
  readonly #removeEverywhere: (content: LocalContent) => Promise<void>
  readonly removeDirectoryOf: (caller: Caller) => Promise<void>
  readonly #oneAtATime = pLimit(1)
  /** The scrub that is waiting to run. A scrub reads much of the journal, so all the removals ahead of it share one. */
  #nextScrub: Promise<void> | undefined

  constructor(parts: RemovalParts) {
    this.#parts = parts
    const { ownership, eraser } = parts
    this.#removeEverywhere = onEveryReplica(ownership, 'erasure', (content) => this.#removeLocal(content))
    this.removeDirectoryOf = onEveryReplica(ownership, 'directory', (caller) =>
      eraser.removeDirectoryOf(caller),
    )
  }

  async remove(key: ConversationKey, version: number): Promise<void> {
    const { scrubbed } = await this.#oneAtATime(async () => {
      await this.#remove({ key, version })
      return { scrubbed: this.#scrub() }
    })
    await scrubbed
  }

  async #remove(erasure: Erasure): Promise<void> {
    const { journal, eraser, heldSessions } = this.#parts
    const taskIds = await this.#removeTasks(erasure)
    const bindings = await journal().erasure.bindings(erasure)
    // An agent that an earlier actor left behind could still write its session.
    for (const { sessionId } of bindings) heldSessions.assertFree(erasure.key, sessionId)
    const footprint = await eraser.findFootprint(bindings)
    const content = { footprint, loggedIds: [erasure.key, ...taskIds, ...footprint.sessionIds] }
    // Finding the footprint can take long. If the conversation was reset meanwhile, its directory may be in use again.
    await journal().erasure.assertCurrent(erasure)
    await this.#removeEverywhere(content)
    await journal().erasure.removeSessions(erasure, footprint.sessionIds)
  }

  /** Resolves to the ids of the latest tasks that it removed. */
  async #removeTasks(erasure: Erasure): Promise<TaskId[]> {
    const { journal, withdraw, log } = this.#parts
    let latest: TaskId[] = []
    for (let tasks; (tasks = await journal().erasure.nextTasks(erasure)).length > 0;) {
      // A delivery under way holds its next message in memory, and would go on sending it.
      for (const { id: taskId, pendingDeliveries } of tasks) {
        for (const delivery of pendingDeliveries) await withdraw({ ...delivery, taskId })
      }
      const ids = tasks.map(({ id }) => id)
      // The log is cleared now as well as at the end, because a retry after a failure would no longer find these tasks.
      log.forget?.(ids)
      await journal().erasure.removeTasks(erasure, tasks)
      latest = [...latest, ...ids].slice(-MAX_LOGGED_TASKS)
    }
    return latest
  }

  async #removeLocal({ footprint, loggedIds }: LocalContent): Promise<void> {
    this.#parts.log.forget?.(loggedIds)
    await this.#parts.eraser.removeFootprint(footprint)
  }

  #scrub(): Promise<void> {
    return (this.#nextScrub ??= this.#oneAtATime(() => {
      this.#nextScrub = undefined
      return this.#parts.journal().erasure.scrub()
    }))
  }
}

/**
 * Returns a function that runs `remove` here and then on every other replica. It rejects unless all of them confirm.
 */
function onEveryReplica<What>(
  ownership: Ownership,
  name: string,
  remove: (what: What) => Promise<void>,
): (what: What) => Promise<void> {
  const askOthers = ownership.survey(
    name,
    (what: What) => remove(what).then(() => null, describeError),
    REPLICA_TIMEOUT_MS,
  )
  return async (what) => {
    await remove(what)
    const answers = await askOthers(what)
    if (answers.includes(undefined)) throw new Error('another replica has not confirmed the removal in time')
    const problem = answers.find((answer) => answer !== null)
    if (problem) throw new Error(`on another replica: ${problem}`)
  }
}

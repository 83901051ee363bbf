import type { Database, Statement } from './database.ts'
import { StatementRefused } from './errors.ts'

/** Keeps each transaction short, so that the writes behind it do not wait long. */
const MAX_WRITES_PER_GROUP = 512
/** A group of this size is worth its fsync, and waiting for more would only leave the database idle. */
const ENOUGH_WRITES = 32

interface Write {
  readonly statements: readonly Statement[]
  resolve(failedGuard: number | undefined): void
  reject(error: unknown): void
}

/** Lets the writes that arrive during one transaction share the next one, and so its fsync. */
export class GroupCommit {
  readonly #database: Database
  readonly #waiting: Write[] = []
  #writing: Promise<void> | undefined
  #isGathering = false

  constructor(database: Database) {
    this.#database = database
  }

  /** As `Database.commit`. A guard that fails, or a value that is refused, undoes its own write and no other. */
  write(statements: readonly Statement[]): Promise<number | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ statements, resolve, reject }) >= ENOUGH_WRITES) this.#begin()
      else this.#gather()
    })
  }

  async idle(): Promise<void> {
    for (this.#begin(); this.#writing; this.#begin()) await this.#writing
  }

  /** Gives the rest of this turn of the event loop the chance to join the group. */
  #gather(): void {
    if (this.#isGathering) return
    this.#isGathering = true
    setImmediate(() => {
      this.#isGathering = false
      this.#begin()
    })
  }

  #begin(): void {
    if (this.#writing || this.#waiting.length === 0) return
    const group = this.#waiting.splice(0, MAX_WRITES_PER_GROUP)
    const end = (settle: (write: Write) => void) => {
      // The next group sets off first, so that the database is busy while this group's writers carry on.
      this.#writing = undefined
      this.#begin()
      group.forEach(settle)
    }
    this.#writing = this.#commit(group).then(
      (failedGuards) => end((write) => write.resolve(failedGuards.get(write))),
      (error: unknown) => end((write) => write.reject(error)),
    )
  }

  async #commit(group: Write[]): Promise<Map<Write, number>> {
    // A guard may fail because of an earlier write in its group, so that verdict waits for the commit too.
    const failedGuards = new Map<Write, number>()
    for (let writes = group; writes.length > 0; writes = group.filter((write) => !failedGuards.has(write))) {
      const statements = writes.flatMap((write) => write.statements)
      const failed = await this.#database.commit(statements).catch((error: unknown) => {
        if (!(error instanceof StatementRefused)) throw error
        locate(writes, error.index)[0].reject(error)
        return error.index
      })
      if (failed === undefined) break
      failedGuards.set(...locate(writes, failed))
    }
    return failedGuards
  }
}

/** Which write a statement of the group belongs to, and its index there. */
function locate(writes: readonly Write[], indexInGroup: number): [Write, number] {
  let index = indexInGroup
  for (const write of writes) {
    if (index < write.statements.length) return [write, index]
    index -= write.statements.length
  }
  throw new Error('the database named a statement that it was not sent')
}

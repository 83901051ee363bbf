/** The journal cannot be used as it is. The message says what to do, and names no path, so callers may see it. */
export class JournalUnusable extends Error {}

/** Part of the store is damaged. A read that meets the damage fails, and other work goes on. */
export class JournalDamaged extends JournalUnusable {}

/** `store.url` is wrong in a way that waiting will not mend. */
export class JournalMisconfigured extends JournalUnusable {}

/** The database refused the values of the statement at `index`. Nothing of its transaction was stored. */
export class StatementRefused extends Error {
  readonly index: number

  constructor(index: number, options: ErrorOptions) {
    super('the database refused a value', options)
    this.index = index
  }
}

/** One stored record cannot be read. The store itself works, and so does every other record. */
export class UnreadableRecord extends Error {
  /** The id of the task, or the key of the conversation, that the record belongs to. */
  readonly subject: string

  constructor(subject: string, problem: string) {
    super(`a stored record of ${subject} is unreadable (${problem}). Restore the journal from a backup`)
    this.subject = subject
  }
}

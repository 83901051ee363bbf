import type { Failure } from '../../machines/vocabulary.ts'

/** `failure` goes to the caller, and names nothing of the host. `cause` goes to the log alone. */
export class WorkspaceError extends Error {
  readonly failure: Failure

  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options)
    this.failure = failure
  }
}

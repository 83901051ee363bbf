import type { Failure } from '../../machines/vocabulary.ts'

/** `failure` is shown to the caller, so it reveals nothing about the host. `cause` is only logged. */
export class WorkspaceError extends Error {
  readonly failure: Failure

  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options)
    this.failure = failure
  }
}

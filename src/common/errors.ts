/** An error and its causes in one line, for the log. It can name paths, so callers never see it. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error)
  return error.cause === undefined ? error.message : `${error.message}: ${describeError(error.cause)}`
}

/** Connecting to a host with several addresses fails with an `AggregateError` that has no message of its own. */
export function firstOfErrors(error: unknown): unknown {
  return error instanceof AggregateError ? error.errors[0] : error
}

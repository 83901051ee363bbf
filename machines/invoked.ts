/** Helpers for the machines that invoke promises, whose real implementations come from the runtime. */
import { fromPromise } from 'xstate'

/** Declares an actor and its output type. The runtime replaces it through `machine.provide`. */
export function unprovided<Output>() {
  return fromPromise<Output>(() => Promise.reject(new Error('the runtime provides this actor')))
}

/** XState does not type an `onDone` or `onError` event for a guard or action that is given by name. */
export const outputOf = <Output>(event: object) => (event as { output: Output }).output
export const errorOf = (event: object) => (event as { error: unknown }).error

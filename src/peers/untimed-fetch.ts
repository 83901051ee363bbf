/**
 * `fetch` without its 300 s limits on a silent server. A peer may work for longer before it replies, and a
 * request that broke off would be sent again. The peer's `timeoutMs` bounds the wait instead.
 */

type Dispatcher = NonNullable<RequestInit['dispatcher']>

/** Where Node keeps the dispatcher of `fetch`, which is the one that `NODE_USE_ENV_PROXY` sets up. */
const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1')

const dispatcher: Pick<Dispatcher, 'dispatch'> = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
}

export const untimedFetch: typeof fetch = (input, init) =>
  fetch(input, { ...init, dispatcher: dispatcher as Dispatcher })

import type { Clock } from '../common/clock.ts'

/** `AbortSignal.timeout` on the injected clock. Disposing of it cancels its timer. */
export function timeoutOn(clock: Clock, ms: number): { readonly signal: AbortSignal } & Disposable {
  const controller = new AbortController()
  const cancel = clock.after(ms, () => controller.abort(new Error(`no reply within ${ms} ms`)))
  return { signal: controller.signal, [Symbol.dispose]: cancel }
}

/** A workaround, on an event that later versions deprecate. They may not need it. */
import type { Context } from '@deepseek-ai/cordis'

/**
 * Node's `fetch` puts a stack trace on the reason for which it was aborted. dsh then cannot store that
 * reason, and a turn that is cancelled before the model's first byte never records its end.
 */
export function keepCancelCausesPlain(ctx: Context): void {
  ctx.on('agent/request', ({ signal }, next) => {
    signal.addEventListener('abort', freezeReason)
    return next()
  })
}

function freezeReason(this: AbortSignal): void {
  Object.freeze(this.reason)
}

/** dsh starts and stops its plugins side by side, so being loaded says little about the rest of it. */
import { once } from 'node:events'
import type { Context, Fiber, FiberState } from '@deepseek-ai/cordis'

/** Cordis declares its states as a `const enum`, which has no value to import. */
const UNLOADING: FiberState.UNLOADING = 5

/**
 * Aborts as soon as this plugin, or anything that it is part of, begins to unload. That is before
 * the first disposer runs, so before dsh takes down any agent or service.
 */
export function closingSignal(ctx: Context): AbortSignal {
  const closing = new AbortController()
  const lineage = new Set<Fiber>()
  for (let fiber = ctx.fiber; !lineage.has(fiber); fiber = fiber.parent.fiber) lineage.add(fiber)
  ctx.on('internal/status', (fiber) => {
    // A change of settings is announced for the loader's wrapper of the fiber, which shares only its context.
    if (fiber.state === UNLOADING && lineage.has(fiber.ctx.fiber)) closing.abort()
  })
  return closing.signal
}

/** Until dsh has loaded all its plugins, a service that is merely late would look absent. */
export async function hostLoaded(ctx: Context, closing: AbortSignal): Promise<void> {
  if (closing.aborted) return
  // Another plugin's failure to load is dsh's to report.
  await Promise.race([Promise.allSettled([ctx.get('loader')?.await()]), once(closing, 'abort')])
}

/** A plugin that `start` adds to its dsh. Once every plugin has loaded, it tells the launcher so over IPC. */
import type { Context } from '@deepseek-ai/cordis'
import { closingSignal, hostLoaded } from './loading.ts'

export interface LaunchReport {
  /** Absent if dsh runs without its web UI. */
  readonly uiPort?: number
}

export function apply(ctx: Context): void {
  const closing = closingSignal(ctx)
  void hostLoaded(ctx, closing).then(() => {
    const webServer = ctx.get('webServer') as { readonly port: number } | undefined
    if (!closing.aborted) process.send?.({ uiPort: webServer?.port } satisfies LaunchReport)
  })
}

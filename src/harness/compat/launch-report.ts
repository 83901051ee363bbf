/** A row that `start` adds to its dsh. It tells the launcher, over their channel, when every plugin has loaded. */
import type { Context } from '@deepseek-ai/cordis'
import { closingSignal, hostLoaded } from './loading.ts'

export function apply(ctx: Context): void {
  const closing = closingSignal(ctx)
  void hostLoaded(ctx, closing).then(() => closing.aborted || process.send?.('loaded'))
}

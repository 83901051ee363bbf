/** dsh's own shell keeps up to 64 MiB of each long output in the temporary directory, and never removes it. */
import { rm } from 'node:fs/promises'
import type { Context } from '@deepseek-ai/cordis'
import type { SubprocessHandle } from '@deepseek-ai/dsh-subprocess'
import { override } from '../compat/override.ts'

/**
 * The limit on the kept output of finished commands. It is for the whole host, since a process does not name its
 * agent.
 */
const MAX_KEPT_BYTES = 256 * 1024 * 1024

export function pruneShellOutput(ctx: Context): void {
  /** The size of each file by its path, oldest first. */
  const files = new Map<string, number>()

  async function pruneTo(maxBytes: number): Promise<void> {
    let bytes = files.values().reduce((sum, size) => sum + size, 0)
    const removals = []
    for (const [path, size] of files) {
      if (bytes <= maxBytes) break
      bytes -= size
      files.delete(path)
      removals.push(rm(path, { force: true }))
    }
    await Promise.allSettled(removals)
  }

  function keep({ collected }: SubprocessHandle): Promise<void> {
    for (const reader of [collected.stdout, collected.stderr]) {
      const output = reader?.readFrom(Number.MAX_SAFE_INTEGER)
      if (output?.spillPath) files.set(output.spillPath, output.nextOffset)
    }
    return pruneTo(MAX_KEPT_BYTES)
  }

  ctx.effect(() => () => pruneTo(0))
  override(ctx, 'subprocess', 'spawn', (original) => (request) => {
    const child = original(request)
    // Whoever started the process handles its failure.
    child.done.then(() => keep(child)).catch(() => {})
    return child
  })
}

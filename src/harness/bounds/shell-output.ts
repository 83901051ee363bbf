/** dsh's own shell keeps up to 64 MiB of each long output in the temporary directory, and never removes it. */
import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { SubprocessHandle } from '@deepseek-ai/dsh-subprocess'
import { override } from '../compat/override.ts'
import { batched } from '../storage/files.ts'

/**
 * The limit on the kept output of finished commands. It is for the whole host, since a process does not name its
 * agent.
 */
const MAX_KEPT_BYTES = 256 * 1024 * 1024

export function pruneShellOutput(ctx: Context, dataDirectory: string): void {
  /** The size of each file by its path, oldest first. */
  const files = new Map<string, number>()
  // The paths are also listed on disk, so that the next start can remove the files that a crash has left.
  const list = join(dataDirectory, 'shell-output.json')
  const leftoversRemoved = removeListed(list).catch(() => {
    // There is no list until a command has had a long output.
  })
  const saveList = batched(async () => {
    await leftoversRemoved
    await writeFile(list, JSON.stringify([...files.keys()]))
  })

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

  async function keep({ collected }: SubprocessHandle): Promise<void> {
    const countBefore = files.size
    for (const reader of [collected.stdout, collected.stderr]) {
      const output = reader?.readFrom(Number.MAX_SAFE_INTEGER)
      if (output?.spillPath) files.set(output.spillPath, output.nextOffset)
    }
    if (files.size > countBefore) await Promise.all([pruneTo(MAX_KEPT_BYTES), saveList()])
  }

  ctx.effect(() => () => pruneTo(0))
  override(ctx, 'subprocess', 'spawn', (original) => (request) => {
    const child = original(request)
    // Whoever started the process handles its failure.
    child.done.then(() => keep(child)).catch(() => {})
    return child
  })
}

async function removeListed(list: string): Promise<void> {
  for (const path of JSON.parse(await readFile(list, 'utf8')) as string[]) await rm(path, { force: true })
}

/** What the index and the cache share: how a file is replaced, and how writes are gathered. */
import { randomUUID } from 'node:crypto'
import { mkdir, open, rename, rm, type FileHandle } from 'node:fs/promises'
import { dirname, join } from 'node:path'

/** Replaces a file in one step, so that a crash leaves the old one or the new one. The caller closes the result. */
export async function replaceFile(path: string, content: string | Buffer): Promise<FileHandle> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 })
  // dsh names its own drafts like this, and an erasure looks for them.
  const draft = join(dirname(path), `.${randomUUID()}.tmp`)
  const file = await open(draft, 'wx', 0o600)
  try {
    await file.writeFile(content)
    await file.sync()
    await rename(draft, path)
    return file
  } catch (error) {
    await file.close()
    await rm(draft, { force: true })
    throw error
  }
}

/** Runs `work` once at a time. All the calls that come during one run share the next, and get its result. */
export function batched(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<unknown> = Promise.resolve()
  let next: Promise<void> | undefined
  return () => {
    next ??= running.then(() => {
      next = undefined
      return work()
    })
    running = next.catch(() => 'its callers hear of that')
    return next
  }
}

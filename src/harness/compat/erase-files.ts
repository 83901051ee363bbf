/** dsh's images, and the drafts that it leaves when it is killed while it writes a file. */
import { readdir, readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from '../../workspaces/missing.ts'
import { isDraft } from './stored-files.ts'

/** An older draft of an image is not being written any more. */
const ABANDONED_AFTER_MS = 60_000

export const IMAGE_REFERENCE = '"attachmentId":"sha256:'

export async function removeImages(dshHome: string, hashes: readonly string[]): Promise<void> {
  const root = join(dshHome, 'attachments/v1')
  for (const hash of hashes) await rm(join(root, 'objects', hash.slice(0, 2), hash), { force: true })
  // A draft does not say which session it belongs to, so every abandoned one is removed.
  for (const path of await pathsIn(join(root, 'tmp'))) {
    const draft = await stat(path).catch(unlessMissing)
    if (draft && Date.now() - draft.mtimeMs > ABANDONED_AFTER_MS) await rm(path, { force: true })
  }
}

/**
 * Removes the drafts that hold these sessions. They have left the cache already, so no such draft is
 * still being written.
 */
export async function removeCacheDrafts(dshHome: string, sessionIds: readonly string[]): Promise<void> {
  for (const path of (await pathsIn(join(dshHome, 'storages'))).filter(isDraft)) {
    const text = await readFile(path, 'utf8').catch(unlessMissing)
    if (sessionIds.some((id) => hasRecord(text ?? '', JSON.stringify(id)))) await rm(path, { force: true })
  }
}

/**
 * Whether the text has the session's record, as the cache or the index writes it. A draft of `workspace.json` has bare
 * ids, and must stay, since dsh may be writing it now.
 */
function hasRecord(text: string, quotedId: string): boolean {
  return text.includes(`${quotedId}: {`) || text.includes(`"id":${quotedId}`)
}

async function pathsIn(directory: string): Promise<string[]> {
  return ((await readdir(directory).catch(unlessMissing)) ?? []).map((name) => join(directory, name))
}

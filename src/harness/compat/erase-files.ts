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
  // Nothing says whose a draft is.
  for (const path of await pathsIn(join(root, 'tmp'))) {
    const draft = await stat(path).catch(unlessMissing)
    if (draft && Date.now() - draft.mtimeMs > ABANDONED_AFTER_MS) await rm(path, { force: true })
  }
}

/** For sessions that are out of the cache, so that a draft which names one cannot be a current one. */
export async function removeCacheDrafts(dshHome: string, sessionIds: readonly string[]): Promise<void> {
  for (const path of (await pathsIn(join(dshHome, 'storages'))).filter(isDraft)) {
    const text = await readFile(path, 'utf8').catch(unlessMissing)
    if (sessionIds.some((id) => hasRecord(text ?? '', JSON.stringify(id)))) await rm(path, { force: true })
  }
}

/** As the cache and the index write one. A draft of `workspace.json` has bare ids, and dsh may be writing it now. */
function hasRecord(text: string, quotedId: string): boolean {
  return text.includes(`${quotedId}: {`) || text.includes(`"id":${quotedId}`)
}

async function pathsIn(directory: string): Promise<string[]> {
  return ((await readdir(directory).catch(unlessMissing)) ?? []).map((name) => join(directory, name))
}

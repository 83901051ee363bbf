import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { z } from 'zod'
import { unlessMissing } from '../../workspaces/missing.ts'
import type { SessionHolder } from '../footprint.ts'
import { parseOrRemove } from '../storage/cache-file.ts'
import { replaceFile } from '../storage/files.ts'
import { indexFileOf, removeFromIndexFile } from '../storage/session-index.ts'

const cacheSchema = z.looseObject({
  tables: z.looseObject({ sessions: z.record(z.string(), z.unknown()).default({}) }),
})

/** A dsh that is not running holds only the files of its cache and of our index. */
export function stoppedDsh(dshHome: string): SessionHolder {
  const path = join(dshHome, 'storages/session_projcache.json')
  return {
    release: () => Promise.resolve(),
    mentions: () => false,
    async uncache(sessionIds) {
      await removeFromIndexFile(indexFileOf(dshHome), sessionIds)
      const text = await readFile(path, 'utf8').catch(unlessMissing)
      if (text === undefined || !sessionIds.some((id) => text.includes(JSON.stringify(id)))) return
      const cache = cacheSchema.optional().parse(await parseOrRemove(path, text))
      if (!cache) return
      for (const id of sessionIds) delete cache.tables.sessions[id]
      await (await replaceFile(path, `${JSON.stringify(cache, null, 2)}\n`)).close()
    },
  }
}

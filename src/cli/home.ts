/** Finds a node's journal from outside dsh. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { defaultDataDirectory, resolveDshHome } from '../config/config.ts'
import { variable } from '../config/overrides.ts'
import { storedConfigs } from '../config/profiles.ts'
import { absolutePath } from '../config/values.ts'
import { readNotedId } from '../journal/identity-note.ts'
import { JOURNAL_FILE } from '../journal/sqlite/database.ts'
import { readStoreNote } from '../operator/control-directory.ts'
import type { CommonOptions } from './output.ts'

export const STORE_URL = 'A2A_NODE_STORE_SECRET_URL'

// Only these two settings are read, so that a mistake in another cannot block a repair.
const directorySetting = z.object({ agent: z.object({ contextStorePath: absolutePath }) })
const urlSetting = z.object({ store: z.object({ url: z.url() }) })

export function homeOf({ home }: CommonOptions): string {
  return resolveDshHome({ DSH_HOME: home ?? process.env.DSH_HOME })
}

export function storeOf(dshHome: string) {
  const configs = storedConfigs(dshHome)
  const find = <Setting>(setting: z.ZodType<Setting>) =>
    configs.map((config) => setting.safeParse(config).data).find(Boolean)
  const note = readStoreNote(dshHome)
  const dataDirectory =
    find(directorySetting)?.agent.contextStorePath ?? note?.dataDirectory ?? defaultDataDirectory(dshHome)
  // Until `move` has run, the SQLite journal is the one in use, even if a URL is set.
  if (existsSync(join(dataDirectory, JOURNAL_FILE))) return { dshHome, dataDirectory, store: { url: null } }

  const url = variable(process.env, STORE_URL) ?? find(urlSetting)?.store.url ?? null
  if (note?.isPostgres && url === null)
    throw new Error(`the journal is in PostgreSQL. Set ${STORE_URL} to its URL`)
  return { dshHome, dataDirectory, store: { url } }
}

export async function hasRun(dshHome: string): Promise<boolean> {
  if ((await readNotedId(dshHome)) !== undefined) return true
  return existsSync(join(storeOf(dshHome).dataDirectory, JOURNAL_FILE))
}

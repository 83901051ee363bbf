import { join } from 'node:path'
import type { Clock } from '../common/clock.ts'
import type { Log } from '../common/log.ts'
import { defaultDataDirectory, type Config } from '../config/config.ts'
import type { Journal } from '../journal/journal.ts'
import { offlineRuntime } from '../runtime/offline.ts'
import { noteStore } from './control-directory.ts'
import { DEFAULT_BINDINGS_DIRECTORY, importWherePresent } from './import-bindings.ts'
import { revokeAtStart } from './revocation.ts'

/** Readies a newly opened journal before the node takes work. If that fails, the journal is closed. */
export async function prepareJournal(
  journal: Journal,
  config: Config,
  clock: Clock,
  log: Log,
): Promise<Journal> {
  const { dshHome, dataDirectory, store, agent } = config
  const workingDirectories = [process.cwd(), process.env.A2A_NODE_LAUNCH_DIRECTORY, agent.cwd]
  const defaults = workingDirectories.flatMap((cwd) => (cwd ? join(cwd, DEFAULT_BINDINGS_DIRECTORY) : []))
  try {
    const isDefault = dataDirectory === defaultDataDirectory(dshHome)
    noteStore(dshHome, {
      dataDirectory: isDefault ? undefined : dataDirectory,
      isPostgres: store.url !== null,
    })
    await importWherePresent(offlineRuntime(journal, clock, log), [dataDirectory, ...defaults], log)
    if (store.url === null) await revokeAtStart(journal, config, clock, log)
    return journal
  } catch (error) {
    await journal.close()
    throw error
  }
}

/** `backup`: a directory laid out like a dsh home, so that restoring it is a plain copy. */
import { existsSync } from 'node:fs'
import { chmod, cp, mkdir, readdir, rename, rm } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { invalid, Refusal } from '../../machines/refusal.ts'
import { isUnknown } from '../../machines/vocabulary.ts'
import { defaultDataDirectory } from '../config/config.ts'
import { contains, realLocation } from '../workspaces/paths.ts'
import { isDraft, SESSION_DIRECTORIES } from '../harness/compat/stored-files.ts'
import { noteId, readNotedId } from '../journal/identity-note.ts'
import { openJournal } from '../journal/open.ts'
import { DUMP_FILE, dumpDatabase } from '../journal/postgres/dump.ts'
import { copyJournal, markBackup } from '../journal/sqlite/file.ts'
import { checkAllBindings } from './bindings.ts'
import { connect, onJournal } from './connect.ts'
import { homeOf, storeOf } from './home.ts'
import { counted, EXIT, print, type CommonOptions } from './output.ts'
import { withProgress, type ShowProgress } from './progress.ts'

export async function backup(path: string, options: CommonOptions): Promise<number> {
  const home = homeOf(options)
  const directory = resolve(path)
  await using connection = await connect(options)
  const { problem } = await connection.node.status()
  if (problem) throw new Refusal('unavailable', problem)

  await prepare(directory, home)
  const incomplete = await withProgress((show) => copy(home, directory, show)).catch(
    async (error: unknown) => {
      // Half a backup must not pass for a whole one.
      for (const entry of await readdir(directory)) await rm(join(directory, entry), { recursive: true })
      throw error
    },
  )
  print(options, { directory, incomplete }, [
    `Backed up to ${directory}`,
    ...(incomplete.length > 0
      ? [`It lacks the session of ${counted(incomplete.length, 'conversation')}:`]
      : []),
    ...incomplete.map(({ conversationKey, problem }) => `  ${conversationKey}: ${problem}`),
  ])
  return incomplete.length > 0 ? EXIT.failed : EXIT.ok
}

async function prepare(directory: string, home: string): Promise<void> {
  const sources = SESSION_DIRECTORIES.map((name) => realLocation(join(home, name)))
  if (sources.some((source) => contains(source, realLocation(directory)))) {
    throw invalid(`${directory} lies inside what is to be copied`)
  }
  if (existsSync(directory) && (await readdir(directory).catch(() => undefined))?.length !== 0) {
    throw invalid(`${directory} exists, and is not an empty directory`)
  }
  await mkdir(directory, { recursive: true })
  await chmod(directory, 0o700)
}

/**
 * Resolves to the conversations whose session is missing from the copy. The journal is copied first. Sessions
 * only grow, so their copies then hold everything that the journal's copy expects.
 */
async function copy(home: string, directory: string, show: ShowProgress) {
  const { dataDirectory, store } = storeOf(home)
  // The journal is copied to a draft and moved once it is marked as a backup, so a killed backup leaves no unmarked
  // copy.
  const draft = join(directory, 'draft')
  const data = defaultDataDirectory(draft)
  await mkdir(data, { recursive: true, mode: 0o700 })
  show('Copying the journal')
  if (store.url === null) copyJournal(dataDirectory, data)
  else await dumpDatabase(store.url, join(directory, DUMP_FILE))

  let files = 0
  const count = () => show('Copying session files', files++)
  await copyIfPresent(join(dataDirectory, 'token'), join(data, 'token'), count)
  for (const name of SESSION_DIRECTORIES) await copyIfPresent(join(home, name), join(directory, name), count)
  const incomplete = store.url === null ? await withoutSession(draft, directory, show) : []
  if (store.url === null) markBackup(data)
  await rename(data, defaultDataDirectory(directory))
  await rm(draft, { recursive: true })
  const id = await readNotedId(home)
  if (id !== undefined) await noteId(directory, id)
  return incomplete
}

async function copyIfPresent(from: string, to: string, onEach: () => void): Promise<void> {
  function filter(path: string): boolean {
    onEach()
    return path === from || !isDraft(path)
  }
  // After a restore, the times of the logs say which conversations are the latest.
  if (existsSync(from))
    await cp(from, to, { recursive: true, dereference: true, preserveTimestamps: true, filter })
}

/** Opens the copy of the journal, and looks for each conversation's session in the backup. */
async function withoutSession(draft: string, directory: string, show: ShowProgress) {
  const journal = await openJournal({ dshHome: draft, dataDirectory: defaultDataDirectory(draft) })
  await using copied = onJournal(journal, directory)
  const { broken } = await checkAllBindings(copied.node, directory, show)
  return broken.filter(({ binding }) => binding && !isUnknown(binding))
}

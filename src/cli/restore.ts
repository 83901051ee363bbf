/** `restore`: puts a backup into a stopped node's home. What it replaces is set aside, never deleted. */
import { existsSync } from 'node:fs'
import { chmod, copyFile, cp, mkdir, rename, rm, stat } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import { invalid } from '../../machines/refusal.ts'
import { defaultDataDirectory } from '../config/config.ts'
import { hasHeader, SESSION_DIRECTORIES } from '../harness/compat/stored-files.ts'
import { noteJournal, readNotedId } from '../journal/identity-note.ts'
import { adoptBackup } from '../journal/open.ts'
import { DUMP_FILE, holdsJournal, restoreDatabase } from '../journal/postgres/dump.ts'
import { hasJournalFile, JOURNAL_FILE, lockDataDirectory } from '../journal/sqlite/database.ts'
import { findDamage } from '../journal/sqlite/file.ts'
import { socketAddress } from '../operator/control-directory.ts'
import { isAnswering } from '../operator/socket.ts'
import { realLocation } from '../workspaces/paths.ts'
import { homeOf, STORE_URL, storeOf } from './home.ts'
import { commandLine, counted, EXIT, print, type CommonOptions } from './output.ts'
import { withProgress, type ShowProgress } from './progress.ts'

const TOKEN_FILE = 'token'
/** The journal's main file comes first, because no node will start once that is gone. */
const JOURNAL_FILES = [JOURNAL_FILE, `${JOURNAL_FILE}-wal`, `${JOURNAL_FILE}-shm`]

export async function restore(path: string, options: CommonOptions): Promise<number> {
  const backup = resolve(path)
  const location = storeOf(homeOf(options))
  const { dshHome, dataDirectory, store } = location
  await checkBackup(backup, dataDirectory, store.url)
  await assertStopped(dshHome)

  const { ended, setAside } = await withProgress((show) => putBack(backup, location, show))
  print(options, { directory: backup, ended, setAside }, [
    `Restored ${backup} into ${dshHome}`,
    ...(ended.length > 0
      ? [
          `Ended ${counted(ended.length, 'open task')} with NODE_RESTORED, since each may have run after the backup:`,
        ]
      : []),
    ...ended.map((id) => `  ${id}`),
    ...setAside.map((kept) => `Set aside: ${kept}`),
    `Start the node, then run: ${commandLine(options, 'doctor')}`,
  ])
  return EXIT.ok
}

async function putBack(backup: string, location: ReturnType<typeof storeOf>, show: ShowProgress) {
  const { dshHome, dataDirectory, store } = location
  await using restoring = new AsyncDisposableStack()
  restoring.use(await lockDataDirectory(dataDirectory))
  const draft = join(dataDirectory, 'restoring')
  const removeDraft = () => rm(draft, { recursive: true, force: true })
  await removeDraft()
  await mkdir(draft)
  restoring.defer(removeDraft)

  const aside = new Aside()
  show('Copying the journal')
  await copyFiles(defaultDataDirectory(backup), draft, [...JOURNAL_FILES, TOKEN_FILE])
  if (store.url === null) assertUndamaged(draft, show)
  else await restoreDatabase(store.url, join(backup, DUMP_FILE))
  show('Ending the tasks that were open')
  const { header, ended } = await adoptBackup({ dshHome: draft, dataDirectory: draft, store })
  await restoreSessions(backup, dshHome, aside, show)
  if (store.url === null) await aside.replace(draft, dataDirectory, JOURNAL_FILES)
  if (existsSync(join(draft, TOKEN_FILE))) await aside.replace(draft, dataDirectory, [TOKEN_FILE])
  await noteJournal(dshHome, header)
  return { ended, setAside: aside.paths }
}

async function checkBackup(backup: string, dataDirectory: string, url: string | null): Promise<void> {
  const isDump = existsSync(join(backup, DUMP_FILE))
  const data = defaultDataDirectory(backup)
  // `backup` writes the journal's id last, so one that was cut short has none.
  if (!existsSync(data) || !(isDump || hasJournalFile(data)) || (await readNotedId(backup)) === undefined) {
    throw invalid(`${backup} is not a whole backup. Name a directory that dsh-a2a-node backup wrote`)
  }
  if (realLocation(data) === realLocation(dataDirectory)) throw invalid(`${backup} is the node's own home`)
  if (isDump && url === null) {
    throw invalid(
      `the backup is of PostgreSQL. Set ${STORE_URL} to an empty database, and use a home with no SQLite journal`,
    )
  }
  if (!isDump && url !== null) {
    throw invalid(`the backup is of SQLite. Restore it into a new home without ${STORE_URL}, then run move`)
  }
  if (url !== null && (await holdsJournal(url))) {
    throw invalid(`the database already holds a journal. Set ${STORE_URL} to an empty one`)
  }
}

async function assertStopped(dshHome: string): Promise<void> {
  using socket = socketAddress(dshHome)
  if (await isAnswering(socket.path)) throw new Error('the node is running. Stop it, and restore again')
}

function assertUndamaged(directory: string, show: ShowProgress): void {
  show('Checking the journal')
  const damage = findDamage(directory)
  if (damage) throw new Error(`nothing was restored, since the backup's journal is damaged: ${damage}`)
}

async function copyFiles(from: string, to: string, names: readonly string[]): Promise<void> {
  for (const name of names.filter((each) => existsSync(join(from, each)))) {
    await copyFile(join(from, name), join(to, name))
    await chmod(join(to, name), 0o600)
  }
}

/** Sessions only grow, so an existing session is kept, unless it is damaged or shorter than the backup's copy. */
async function restoreSessions(
  backup: string,
  dshHome: string,
  aside: Aside,
  show: ShowProgress,
): Promise<void> {
  let files = 0
  async function filter(from: string, to: string): Promise<boolean> {
    show('Copying session files', files++)
    const copy = await stat(from)
    if (copy.isDirectory() || !existsSync(to)) return true
    const isLog = basename(to).startsWith('session.jsonl')
    const isDamaged = isLog && !(await hasHeader(to)) && (await hasHeader(from))
    if (!isDamaged && (await stat(to)).size >= copy.size) return false
    await aside.move(to)
    return true
  }
  for (const name of SESSION_DIRECTORIES.filter((each) => existsSync(join(backup, each)))) {
    await cp(join(backup, name), realLocation(join(dshHome, name)), {
      recursive: true,
      preserveTimestamps: true,
      filter,
    })
  }
}

/**
 * Keeps replaced files under a new name. The name gets a prefix, so that SQLite still pairs a journal with its
 * `-wal`.
 */
class Aside {
  readonly paths: string[] = []
  readonly #prefix = `replaced-${Date.now()}-`

  async move(path: string): Promise<void> {
    const kept = join(path, '..', this.#prefix + basename(path))
    await rename(path, kept)
    this.paths.push(kept)
  }

  /** Moves the named files from `from` to `to`, first setting aside any with those names in `to`. */
  async replace(from: string, to: string, names: readonly string[]): Promise<void> {
    for (const name of names) if (existsSync(join(to, name))) await this.move(join(to, name))
    for (const name of names.toReversed()) {
      if (existsSync(join(from, name))) await rename(join(from, name), join(to, name))
    }
  }
}

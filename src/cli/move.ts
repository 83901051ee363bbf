/** `move`: makes a stopped single node the first replica. */
import { existsSync } from 'node:fs'
import { rename } from 'node:fs/promises'
import { join } from 'node:path'
import { ConversationKey } from '../../machines/ids.ts'
import { invalid } from '../../machines/refusal.ts'
import { isUnknown } from '../../machines/vocabulary.ts'
import { loadConfig } from '../config/config.ts'
import { readSessionFiles } from '../harness/compat/read-files.ts'
import { openJournal } from '../journal/open.ts'
import { moveToPostgres, type MovedSession } from '../journal/postgres/move.ts'
import { JOURNAL_FILE } from '../journal/sqlite/database.ts'
import { DirectoryLock } from '../journal/sqlite/lock.ts'
import { noteStore, readStoreNote } from '../operator/control-directory.ts'
import { homeOf, STORE_URL, storeOf } from './home.ts'
import { counted, EXIT, print, type CommonOptions } from './output.ts'
import { withProgress } from './progress.ts'

const PAGE_SIZE = 1000

/**
 * Maps a session id to its conversation, and to the session length that the journal recorded, if it was ever
 * prompted.
 */
type Bound = Map<string, { readonly key: string; readonly historyLength: number | null }>

export async function move(options: CommonOptions): Promise<number> {
  const dshHome = homeOf(options)
  const { url } = loadConfig({ server: { enabled: false } }, { [STORE_URL]: process.env[STORE_URL] }).store
  if (url === null) throw invalid(`set ${STORE_URL} to the URL of an empty PostgreSQL database`)
  const { dataDirectory } = storeOf(dshHome)
  const file = join(dataDirectory, JOURNAL_FILE)
  if (!existsSync(file)) throw invalid(`there is no journal to move in ${dataDirectory}`)

  const bound = await withProgress((show) => {
    show('Reading the conversations')
    return boundSessions(dshHome, dataDirectory)
  })
  await using _lock = await DirectoryLock.take(dataDirectory)
  const moved = await withProgress((show) => moveToPostgres(file, wholeSessions(dshHome, bound), url, show))
  // A node started on this file would run the tasks that now belong to the replicas a second time.
  await rename(file, `${file}.moved`)
  noteStore(dshHome, { ...readStoreNote(dshHome), isPostgres: true })

  const { tasks = 0, conversations = 0 } = moved.rows
  print(options, moved, [
    `Moved ${counted(conversations, 'conversation')}, ${counted(tasks, 'task')} and ` +
      `${counted(moved.sessions, 'session')}, and verified the copy.`,
    `The old journal is kept as ${file}.moved. Start the node as a replica from now on.`,
  ])
  return EXIT.ok
}

/** Opening the journal also fails if the node is running, and migrates an old format. */
async function boundSessions(dshHome: string, dataDirectory: string): Promise<Bound> {
  await using opened = new AsyncDisposableStack()
  const { overview } = opened.adopt(await openJournal({ dshHome, dataDirectory }), (journal) =>
    journal.close(),
  )
  const bound: Bound = new Map()
  for (let after: ConversationKey | undefined = ConversationKey(''); after !== undefined;) {
    const page = await overview.summariesAfter(after, PAGE_SIZE)
    for (const { key, binding, historyLength } of page) {
      if (binding && !isUnknown(binding)) bound.set(binding.sessionId, { key, historyLength })
    }
    after = page.at(-1)?.key
  }
  return bound
}

/**
 * Rejects if any conversation's history is incomplete, because a session file can be restored only before the
 * move.
 */
async function* wholeSessions(dshHome: string, bound: Bound): AsyncGenerator<MovedSession> {
  const lacking = new Set(bound.values().filter(({ historyLength }) => historyLength !== null))
  for await (const session of readSessionFiles(dshHome)) {
    const conversation = bound.get(session.id)
    if (conversation && session.events.length >= (conversation.historyLength ?? 0))
      lacking.delete(conversation)
    yield { ...session, conversation: conversation?.key }
  }
  if (lacking.size === 0) return
  const keys = [...lacking].map(({ key }) => `\n  ${key}`).join('')
  throw new Error(`nothing was moved. Restore the sessions of these conversations, or reset them:${keys}`)
}

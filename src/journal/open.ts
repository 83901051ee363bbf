import { nanoid } from 'nanoid'
import type { TaskId } from '../../machines/ids.ts'
import { blobStore } from './blobs.ts'
import { bulkReader } from './bulk-reader.ts'
import { clusterStore } from './cluster.ts'
import { conversationScan } from './conversation-scan.ts'
import { conversationStore } from './conversations.ts'
import type { Database, SharedDatabase, Statement } from './database.ts'
import { deliveryStore } from './deliveries.ts'
import { erasureStore } from './erasure.ts'
import { JournalUnusable } from './errors.ts'
import { GroupCommit } from './group-commit.ts'
import { lostJournal, noteJournal, readNotedFormat, readNotedId } from './identity-note.ts'
import type { Journal } from './journal.ts'
import { FORMAT, MIGRATIONS } from './migrations.ts'
import { overview } from './overview.ts'
import { peerConversationStore } from './peer-conversations.ts'
import { openPostgres } from './postgres/database.ts'
import { sharedSessionSearch } from './postgres/session-search.ts'
import { pruner } from './pruning.ts'
import { adoptCopy, markAsCopy, markAsOriginal } from './restored.ts'
import type { Schema } from './schema.ts'
import { searchStore } from './search/search.ts'
import { hasJournalFile, openSqlite } from './sqlite/database.ts'
import { taskStore } from './tasks.ts'
import { countFormat1, usageStore } from './usage.ts'
import { workspaceFileStore } from './workspace-files.ts'

export interface JournalLocation {
  readonly dataDirectory: string
  readonly dshHome: string
  /** With a `url`, the journal is in that PostgreSQL database instead of the data directory. */
  readonly store?: { readonly url: string | null }
}

const NOT_MOVED =
  'store.url is set, but the data directory still holds a journal. Stop the node and run `dsh-a2a-node move`, ' +
  'or give the replica a new home'

const OLDER_REPLICAS =
  'the journal must be migrated, but replicas of an older dsh-a2a-node are still using it. Stop them all first'

type Header = Schema['journal']

/** The first format in which a backup can be told from the original. `restored.ts` says how. */
const FIRST_MARKED_FORMAT = 2

/**
 * Locks, checks and migrates the journal. A journal that it refuses is left unchanged.
 * If the journal is a backup's copy, its open tasks are ended first.
 */
export async function openJournal(location: JournalLocation): Promise<Journal> {
  return (await open(location, false)).journal
}

/** Opens and closes a journal that is known to come from a backup, even one that is not marked as such. */
export async function adoptBackup(location: JournalLocation): Promise<{ header: Header; ended: TaskId[] }> {
  const { journal, ...adopted } = await open(location, true)
  await journal.close()
  return adopted
}

async function open({ dataDirectory, dshHome, store }: JournalLocation, isBackup: boolean) {
  const notedId = await readNotedId(dshHome)
  const hasFile = hasJournalFile(dataDirectory)
  if (notedId !== undefined && !store?.url && !hasFile) throw lostJournal('missing')
  if (store?.url && hasFile) throw new JournalUnusable(NOT_MOVED)
  const database = store?.url ? openPostgres(store.url) : await openSqlite(dataDirectory)
  try {
    const found = await readHeader(database)
    if (notedId !== undefined && notedId !== found?.id) throw lostJournal(found ? 'another' : 'missing')
    // A journal that has gone back to an earlier format can only be a backup.
    const isCopy =
      isBackup || (found !== undefined && found.format < (await readNotedFormat(dshHome, found.id)))
    if (found && found.format < FORMAT && !isBackup) await assertNoReplicas(database)
    const header = { id: await migrate(database, isCopy, found), format: FORMAT }
    if (isBackup) await database.commit([markAsCopy(database)])
    await noteJournal(dshHome, header)
    const journal = journalOn(database)
    return { journal, header, ended: await adoptCopy(database, journal.conversations) }
  } catch (error) {
    await database.close()
    throw error
  }
}

export function journalOn(database: Database | SharedDatabase): Journal {
  const writer = new GroupCommit(database)
  const blobs = blobStore(database, writer)
  const readBulk = bulkReader(database, blobs)
  return {
    conversations: conversationStore(database, writer),
    tasks: taskStore(database, readBulk),
    blobs,
    deliveries: deliveryStore(database, writer),
    peerConversations: peerConversationStore(database, writer),
    workspaceFiles: workspaceFileStore(database, writer),
    usage: usageStore(database),
    overview: overview(database, readBulk),
    search: searchStore(database, readBulk),
    prune: pruner(database, writer, blobs),
    erasure: erasureStore(database, writer, blobs),
    scan: conversationScan(database, writer),
    sharedSessions: 'notices' in database ? sharedSessionSearch(database) : undefined,
    cluster: 'notices' in database ? clusterStore(database) : undefined,
    onFault: (listener) => database.onFault(listener),
    repair: () => database.repair(),
    async close() {
      await writer.idle()
      await database.close()
    },
  }
}

async function readHeader(database: Database): Promise<Header | undefined> {
  if (!(await database.hasTable('journal'))) return undefined
  const [header] = await database.read(database.build.selectFrom('journal').selectAll().compile())
  return header
}

/** A replica checks the format only when it opens the journal, so one that is running would go on writing the old one. */
async function assertNoReplicas(database: Database | SharedDatabase): Promise<void> {
  if (!('notices' in database)) return
  const alive = database.build.selectFrom('replicas').select('id').where('expires_at', '>=', database.now)
  if ((await database.read(alive.compile())).length > 0) throw new JournalUnusable(OLDER_REPLICAS)
}

async function migrate(
  database: Database,
  isCopy: boolean,
  { id, format } = { id: nanoid(), format: 0 },
): Promise<string> {
  if (format > FORMAT) {
    throw new JournalUnusable(
      `the journal has format ${format}, from a newer dsh-a2a-node; this one reads up to format ${FORMAT}. Upgrade it`,
    )
  }
  if (format === FORMAT) return id
  const { build } = database
  const steps = [
    ...MIGRATIONS.slice(format).flatMap((migration) => migration(build, database.dialect)),
    build.deleteFrom('journal'),
    build.insertInto('journal').values({ id, format: FORMAT }),
  ].map((step): Statement => step.compile())
  if (format < FIRST_MARKED_FORMAT && !isCopy) steps.push(markAsOriginal(database))
  const totals = format === 1 ? await countFormat1(database) : []
  try {
    await database.commit([...steps, ...totals])
    return id
  } catch (error) {
    // Of two replicas that migrate at once, the second fails on the tables of the first.
    const header = await readHeader(database)
    if (header?.format !== FORMAT) throw error
    return header.id
  }
}

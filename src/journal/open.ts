import { nanoid } from 'nanoid'
import { clusterStore } from './cluster.ts'
import { conversationStore } from './conversations.ts'
import type { Database, SharedDatabase } from './database.ts'
import { deliveryStore } from './deliveries.ts'
import { JournalUnusable } from './errors.ts'
import { GroupCommit } from './group-commit.ts'
import { lostJournal, noteId, readNotedId } from './identity-note.ts'
import type { Journal } from './journal.ts'
import { FORMAT, MIGRATIONS } from './migrations.ts'
import { overview } from './overview.ts'
import { peerConversationStore } from './peer-conversations.ts'
import { openPostgres } from './postgres/database.ts'
import { pruner } from './pruning.ts'
import type { Schema } from './schema.ts'
import { hasJournalFile, openSqlite } from './sqlite/database.ts'
import { taskStore } from './tasks.ts'

export interface JournalLocation {
  readonly dataDirectory: string
  readonly dshHome: string
  /** With a `url`, the journal is in that PostgreSQL database instead of the data directory. */
  readonly store?: { readonly url: string | null }
}

const NOT_MOVED =
  'store.url is set, but the data directory still holds a journal. Stop the node and run `dsh-a2a-node move`, ' +
  'or give the replica a new home'

/** Locks, checks and migrates the journal. Whatever it refuses, it leaves as it found it. */
export async function openJournal({ dataDirectory, dshHome, store }: JournalLocation): Promise<Journal> {
  const notedId = await readNotedId(dshHome)
  const hasFile = hasJournalFile(dataDirectory)
  if (notedId !== undefined && !store?.url && !hasFile) throw lostJournal('missing')
  if (store?.url && hasFile) throw new JournalUnusable(NOT_MOVED)
  const database = store?.url ? openPostgres(store.url) : await openSqlite(dataDirectory)
  try {
    const header = await readHeader(database)
    if (notedId !== undefined && notedId !== header?.id) throw lostJournal(header ? 'another' : 'missing')
    const id = await migrate(database, header)
    if (notedId === undefined) await noteId(dshHome, id)
    return journalOn(database)
  } catch (error) {
    await database.close()
    throw error
  }
}

export function journalOn(database: Database | SharedDatabase): Journal {
  const writer = new GroupCommit(database)
  return {
    conversations: conversationStore(database, writer),
    tasks: taskStore(database),
    deliveries: deliveryStore(database, writer),
    peerConversations: peerConversationStore(database, writer),
    overview: overview(database),
    prune: pruner(database, writer),
    cluster: 'notices' in database ? clusterStore(database) : undefined,
    onFault: (listener) => database.onFault(listener),
    repair: () => database.repair(),
    async close() {
      await writer.idle()
      await database.close()
    },
  }
}

async function readHeader(database: Database): Promise<Schema['journal'] | undefined> {
  if (!(await database.hasTable('journal'))) return undefined
  const [header] = await database.read(database.build.selectFrom('journal').selectAll().compile())
  return header
}

async function migrate(database: Database, { id, format } = { id: nanoid(), format: 0 }): Promise<string> {
  if (format > FORMAT) {
    throw new JournalUnusable(
      `the journal has format ${format}, from a newer dsh-a2a-node; this one reads up to format ${FORMAT}. Upgrade it`,
    )
  }
  if (format === FORMAT) return id
  const { build } = database
  const steps = [
    ...MIGRATIONS.slice(format).flatMap((migration) => migration(build)),
    build.deleteFrom('journal'),
    build.insertInto('journal').values({ id, format: FORMAT }),
  ]
  try {
    await database.commit(steps.map((step) => step.compile()))
    return id
  } catch (error) {
    // Of two replicas that migrate at once, the second fails on the tables of the first.
    const header = await readHeader(database)
    if (header?.format !== FORMAT) throw error
    return header.id
  }
}
